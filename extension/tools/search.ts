// ripgrep runs twice: over the disk to find the files, then over their text as the workspace has it. So
// every hit is numbered and tagged as a read would, whatever the file's encoding, line ends or unsaved changes.
import * as z from "zod";
import { FileText } from "../edits/file-text.ts";
import { widened, withoutEnding } from "../edits/lines.ts";
import { heading, listLines } from "../edits/listing.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Shown } from "../edits/shown.ts";
import { showing } from "../edits/shown.ts";
import { messageOf } from "../errors.ts";
import { labelIn } from "./confine.ts";
import { ripgrep } from "./ripgrep.ts";
import { candidateFiles, MAX_FILES } from "./search-files.ts";
import type { Tool, ToolContext } from "./tool.ts";

const DEFAULT_RESULTS = 50;
const MAX_RESULTS = 500;
const MAX_CONTEXT = 20;
const MAX_LINE = 300;
const MAX_OUTPUT = 20_000;
/** Characters that are held in memory to be searched. */
const MAX_TEXT = 30_000_000;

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
      const { query, path = ".", mode, glob, case_sensitive = true } = input;
      if (/[\r\n]/.test(query)) throw new Error("query must be one line.");
      const limit = Math.min(input.max_results ?? DEFAULT_RESULTS, MAX_RESULTS);
      const pattern = [
        ...(mode === "regex" ? ["--crlf"] : ["--fixed-strings"]),
        case_sensitive ? "--case-sensitive" : "--ignore-case",
        `--regexp=${query}`,
      ];

      const candidates = await candidateFiles({ path, glob, pattern }, context);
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
      return { text: [...rows, ...unreadable.slice(0, 3)].join("\n") || "No matches.", shown };
    },
  };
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
