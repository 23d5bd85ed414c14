// ripgrep runs twice: over the disk to find the files, then over their text as the workspace has it. So
// every hit is numbered and tagged as a read would, whatever the file's encoding, line ends or unsaved changes.
import * as z from "zod";
import { FileText } from "../../edits/file-text.ts";
import { widened, withoutEnding } from "../../edits/lines.ts";
import { heading, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { Shown } from "../../edits/shown.ts";
import { showing } from "../../edits/shown.ts";
import { messageOf } from "../../base/errors.ts";
import { contains, labelIn } from "../../workspace/paths.ts";
import { passedOver } from "../files/skipped-files.ts";
import type { Scope } from "../files/search-scope.ts";
import { listFiles, searchScopes } from "../files/search-scope.ts";
import { ripgrep } from "../../workspace/ripgrep.ts";
import type { Tool, ToolContext, ToolResult } from "../tool.ts";

const DEFAULT_RESULTS = 50;
const MAX_RESULTS = 500;
const MAX_FILES = 1000;
const MAX_CONTEXT = 20;
const MAX_LINE = 300;
const MAX_OUTPUT = 20_000;
/** Characters that are held in memory to be searched. */
const MAX_TEXT = 30_000_000;
/** Signs that a query was meant as a regular expression. */
const REGEX_SYNTAX = /[^|]\|[^|]|[.\]][*+]|\\[bdsw.(]|^\^|\$$/;

const parameters = z.strictObject({
  query: z.string().min(1),
  path: z.string().optional(),
  mode: z.enum(["literal", "regex"]).optional(),
  glob: z.string().optional(),
  context: z.int().min(0).optional(),
  max_results: z.int().min(1).optional(),
  case_sensitive: z.boolean().optional(),
});

interface Searched {
  readonly path: string;
  readonly file: FileText;
  readonly hits: number[];
}

export function searchTool(editMode: EditMode): Tool<typeof parameters> {
  return {
    name: "search",
    description:
      "Find lines in files; literal and case-sensitive by default. Hits can be edited without a read.",
    parameters,
    effect: "read",
    async run(input, context) {
      const { query, path = ".", mode, glob } = input;
      if (/[\r\n]/.test(query)) throw new Error("query must be one line. Search for one of its lines.");
      const scopes = await searchScopes(path, glob, context);
      const found = await search(scopes, input, editMode, context);
      if (found.text) return found;

      if (mode !== "regex" && REGEX_SYNTAX.test(query)) {
        const asRegex = await search(scopes, { ...input, mode: "regex" }, editMode, context).catch(
          () => found,
        );
        if (asRegex.text) return { ...asRegex, text: `[no literal match; as a regex:]\n${asRegex.text}` };
      }
      const needsUtf8 =
        /\P{ASCII}/u.test(query) && scopes.some(({ start }) => !context.workspace.legacyEncodingIn?.(start));
      const remarks = await passedOver(
        scopes,
        ["--files-with-matches", "--binary", ...patternOf(input)],
        context,
        needsUtf8,
      );
      return {
        text: [remarks.length > 0 ? "None in the files searched." : "No matches.", ...remarks].join("\n"),
      };
    },
  };
}

type Input = z.infer<typeof parameters>;

/** Its text is empty if nothing was found. */
async function search(
  scopes: readonly Scope[],
  input: Input,
  editMode: EditMode,
  context: ToolContext,
): Promise<ToolResult> {
  const limit = Math.min(input.max_results ?? DEFAULT_RESULTS, MAX_RESULTS);
  const pattern = patternOf(input);
  const found = await Promise.all(scopes.map((scope) => candidatesIn(scope, pattern, context)));
  // Nothing is said of the files left out: even their number would give a secret away, a letter at a time.
  const candidates = [...new Set(found.flat())].filter(context.mayShow).sort();
  const { texts, unreadable, untried } = await readCandidates(candidates, limit, context);
  const hasMoreHits = await findHits(texts, pattern, limit, context);
  const around = Math.min(input.context ?? 0, MAX_CONTEXT);

  const rows: string[] = [];
  const shown: Shown[] = [];
  let room = MAX_OUTPUT;
  for (const { path, file, hits } of texts.filter(({ hits }) => hits.length > 0)) {
    if (room <= 0) break;
    const spans = hits.map((hit) => widened({ start: hit, end: hit + 1 }, around, file.lineCount));
    const listing = listLines(file, spans, editMode, { line: MAX_LINE, total: room });
    const section = `${heading(labelIn(context.workspace.folders, path), file, editMode)}\n${listing.text}`;
    room = listing.isComplete ? room - section.length : 0;
    rows.push(section);
    shown.push(showing(path, file, listing.seen));
  }
  if (hasMoreHits || untried > 0 || room <= 0) {
    const files =
      candidates.length >= MAX_FILES ? `${MAX_FILES} or more files` : `${candidates.length} file(s)`;
    rows.push(`[more matches, in ${files}; narrow the search]`);
  }
  return { text: [...rows, ...unreadable.slice(0, 3)].join("\n"), shown };
}

function patternOf({ query, mode, case_sensitive = true }: Input): string[] {
  return [
    mode === "regex" ? "--crlf" : "--fixed-strings",
    case_sensitive ? "--case-sensitive" : "--ignore-case",
    `--regexp=${query}`,
  ];
}

/** The files that may hold a match: those that do on disk, and those with unsaved changes. */
async function candidatesIn(
  scope: Scope,
  pattern: readonly string[],
  context: ToolContext,
): Promise<string[]> {
  const { workspace } = context;
  const unsaved = new Set((await workspace.unsaved()).filter((path) => contains(scope.start, path)));
  const fits = (path: string) => unsaved.has(path) && (scope.fits?.(path) ?? true);
  const encoding = workspace.legacyEncodingIn?.(scope.start) ?? "auto";
  const found = await Promise.all([
    listFiles(scope, MAX_FILES, context, ["--files-with-matches", `--encoding=${encoding}`, ...pattern]),
    unsaved.size > 0 ? listFiles({ ...scope, fits }, unsaved.size, context) : [],
  ]);
  return found.flat();
}

async function readCandidates(candidates: readonly string[], limit: number, { workspace }: ToolContext) {
  // All but the unsaved ones hold a hit, so these are enough.
  const wanted = limit + (await workspace.unsaved()).length;
  const texts: Searched[] = [];
  const unreadable: string[] = [];
  let size = 0;
  let tried = 0;
  for (const path of candidates) {
    if (texts.length >= wanted || size > MAX_TEXT) break;
    tried++;
    try {
      const file = new FileText((await workspace.read(path))?.text ?? "");
      size += file.text.length;
      texts.push({ path, file, hits: [] });
    } catch (error) {
      unreadable.push(`[not searched: ${messageOf(error)}]`);
    }
  }
  return { texts, unreadable, untried: candidates.length - tried };
}

/** Fills in the first `limit` hits. Resolves with whether there are more. */
async function findHits(
  texts: readonly Searched[],
  pattern: readonly string[],
  limit: number,
  context: ToolContext,
): Promise<boolean> {
  if (texts.length === 0) return false;
  const input = texts
    .map(({ file }) => file.linesWithEndings.map((line) => `${withoutEnding(line)}\n`).join(""))
    .join("");
  const args = ["--line-number", "--text", "--max-columns=1", `--max-count=${limit + 1}`, ...pattern, "-"];
  const run = { args, cwd: "/", input, separator: "\n", limit: limit + 1 };
  const lines = (await ripgrep(context.ripgrep, run, context.signal)).map((record) => parseInt(record) - 1);

  let first = 0;
  for (const { file, hits } of texts) {
    const own = lines.slice(0, limit).filter((line) => line >= first && line < first + file.lineCount);
    hits.push(...own.map((line) => line - first));
    first += file.lineCount;
  }
  return lines.length > limit;
}
