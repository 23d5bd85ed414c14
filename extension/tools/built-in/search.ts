// ripgrep runs twice: over the disk to find the files, then over their text as the workspace has it. So
// every match is numbered and tagged as a read would, whatever the file's encoding, line ends or unsaved changes.
import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { FileText } from "../../edits/file-text.ts";
import { withoutEnding } from "../../edits/lines.ts";
import type { EditMode } from "../../edits/modes.ts";
import { contains, labelIn } from "../../workspace/paths.ts";
import { ripgrep } from "../../workspace/ripgrep.ts";
import { Excerpts, type FileMatches } from "../files/excerpts.ts";
import { addHitContext } from "../files/hit-context.ts";
import { listFiles, type SearchScope, searchScopes } from "../files/search-scope.ts";
import { describeSkippedFiles } from "../files/skipped-files.ts";
import { defineTool, type Tool, type ToolContext, type ToolResult } from "../tool.ts";

const DEFAULT_RESULTS = 50;
const MAX_RESULTS = 500;
const MAX_FILES = 1000;
const MAX_CONTEXT = 20;
const MAX_LINE = 300;
const MAX_OUTPUT = 20_000;
/** The most characters of files that are loaded into memory for the second run. */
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

export function searchTool(editMode: EditMode): Tool {
  return defineTool({
    name: "search",
    description:
      "Find lines in files; literal and case-sensitive by default. Hits can be edited without a read.",
    validator: parameters,
    effect: "read",
    async run(input, context) {
      const { query, path = ".", mode, glob } = input;
      if (/[\r\n]/.test(query)) throw new Error("query must be one line. Search for one of its lines.");
      const scopes = await searchScopes(path, glob, context);
      const found = await search(scopes, input, editMode, context);
      if (found) return found;

      if (mode !== "regex" && REGEX_SYNTAX.test(query)) {
        const preface = "[no literal match; as a regex:]";
        const asRegex = search(scopes, { ...input, mode: "regex" }, editMode, context, preface);
        const result = await asRegex.catch(() => undefined);
        if (result) return result;
      }
      const needsUtf8 =
        /\P{ASCII}/u.test(query) && scopes.some(({ start }) => !context.workspace.legacyEncodingIn?.(start));
      const remarks = await describeSkippedFiles(
        scopes,
        ["--files-with-matches", "--binary", ...patternArguments(input)],
        context,
        needsUtf8,
      );
      return {
        text: [remarks.length > 0 ? "None in the files searched." : "No matches.", ...remarks].join("\n"),
        details: { kind: "matches", count: 0, files: [] },
      };
    },
  });
}

type Input = z.infer<typeof parameters>;

/** Returns undefined if there is nothing to report. Otherwise the result's text begins with `preface`. */
async function search(
  scopes: readonly SearchScope[],
  input: Input,
  editMode: EditMode,
  context: ToolContext,
  preface = "",
): Promise<ToolResult | undefined> {
  const limit = Math.min(input.max_results ?? DEFAULT_RESULTS, MAX_RESULTS);
  const pattern = patternArguments(input);
  const found = await Promise.all(scopes.map((scope) => candidatesIn(scope, pattern, context)));
  // Protected files are dropped silently: even a count of them would let repeated searches spell out a secret.
  const candidates = [...new Set(found.flat())].filter(context.mayShow).sort();
  const { texts, unreadable, untried } = await readCandidates(candidates, limit, context);
  const hasMore = await findMatches(texts, pattern, limit, context);
  const around = Math.min(input.context ?? 0, MAX_CONTEXT);
  const matching = texts.filter(({ matches }) => matches.length > 0);
  if (input.context === undefined && !context.isSmallModel)
    await addHitContext(matching, input.query, context);

  const excerpts = new Excerpts();
  excerpts.addText(preface);
  let room = MAX_OUTPUT;
  for (const text of matching) {
    if (room <= 0) break;
    const { isComplete } = excerpts.addFile(text, around, editMode, { line: MAX_LINE, total: room });
    room = isComplete ? MAX_OUTPUT - excerpts.text.length : 0;
  }
  if (hasMore || untried > 0 || room <= 0) {
    const files =
      candidates.length >= MAX_FILES ? `${MAX_FILES} or more files` : `${candidates.length} file(s)`;
    excerpts.addText(`[more matches, in ${files}; narrow the search]`);
  }
  excerpts.addText(...unreadable.slice(0, 3));
  return excerpts.text === preface ? undefined : excerpts.toResult();
}

function patternArguments({ query, mode, case_sensitive = true }: Input): string[] {
  return [
    mode === "regex" ? "--crlf" : "--fixed-strings",
    case_sensitive ? "--case-sensitive" : "--ignore-case",
    `--regexp=${query}`,
  ];
}

/** Lists the files that may hold a match: those that do on disk, and those with unsaved changes. */
async function candidatesIn(
  scope: SearchScope,
  pattern: readonly string[],
  context: ToolContext,
): Promise<string[]> {
  const { workspace } = context;
  const unsaved = new Set((await workspace.unsaved()).filter((path) => contains(scope.start, path)));
  const accepts = (path: string) => unsaved.has(path) && (scope.accepts?.(path) ?? true);
  const encoding = workspace.legacyEncodingIn?.(scope.start) ?? "auto";
  const found = await Promise.all([
    listFiles(scope, MAX_FILES, context, ["--files-with-matches", `--encoding=${encoding}`, ...pattern]),
    unsaved.size > 0 ? listFiles({ ...scope, accepts }, unsaved.size, context) : [],
  ]);
  return found.flat();
}

async function readCandidates(candidates: readonly string[], limit: number, { workspace }: ToolContext) {
  // Every candidate without unsaved changes has a match, so this many files are enough to reach the limit.
  const wanted = limit + (await workspace.unsaved()).length;
  const texts: FileMatches[] = [];
  const unreadable: string[] = [];
  let size = 0;
  let tried = 0;
  for (const path of candidates) {
    if (texts.length >= wanted || size > MAX_TEXT) break;
    tried++;
    try {
      const file = new FileText((await workspace.read(path))?.text ?? "");
      size += file.text.length;
      texts.push({ path, label: labelIn(workspace.folders, path), file, matches: [] });
    } catch (error) {
      unreadable.push(`[not searched: ${messageOf(error)}]`);
    }
  }
  return { texts, unreadable, untried: candidates.length - tried };
}

/** Adds the first `limit` matching lines to the files' `matches`, and returns whether there are more. */
async function findMatches(
  texts: readonly FileMatches[],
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
  for (const { file, matches } of texts) {
    const own = lines.slice(0, limit).filter((line) => line >= first && line < first + file.lineCount);
    matches.push(...own.map((line) => line - first));
    first += file.lineCount;
  }
  return lines.length > limit;
}
