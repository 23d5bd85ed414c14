import * as z from "zod";
import { FileText } from "../edits/file-text.ts";
import { lengthOf, merged } from "../edits/lines.ts";
import { heading, listLines, USUAL_LIMITS } from "../edits/listing.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Recollection } from "../edits/recollection.ts";
import { showing } from "../edits/shown.ts";
import type { Place } from "./confine.ts";
import { firstLook } from "./outline.ts";
import type { Tool, ToolContext, ToolResult } from "./tool.ts";

export const DEFAULT_LINES = 500;
const WHOLE_LIMITS = { line: 120_000, total: 120_000 };
/** Characters that are cheaper to show again than to make the model look back for. */
const MAX_REPEATED = 200;
/** Among new lines, a gap shorter than this would only make them harder to follow. */
const MIN_LINES_SKIPPED = 20;

const FORMATS = { tag: "LINE:TAG TEXT", crc: "LINE TEXT under the file's crc", replace: "LINE TEXT" };

const parameters = z.strictObject({
  path: z.string(),
  start_line: z.int().min(0).optional(),
  max_lines: z.int().min(1).optional(),
  whole: z.boolean().optional(),
  raw: z.boolean().optional(),
});

export function readTool(mode: EditMode): Tool<typeof parameters> {
  return {
    name: "read",
    description: `Show ${DEFAULT_LINES} lines of a file, or the whole, as ${FORMATS[mode]}. raw: text only.`,
    parameters,
    effect: "read",
    async run({ path, start_line = 1, max_lines, whole = false, raw = false }, context) {
      const source = await openFile(context, await context.admit(path));
      const isOpenEnded = start_line <= 1 && max_lines === undefined && !whole && !raw;
      const look = isOpenEnded ? await firstLook(source, mode, context) : undefined;
      const count = max_lines ?? look?.lines ?? (whole ? Infinity : DEFAULT_LINES);
      const page = showPage(source, { start: Math.max(0, start_line - 1), count, whole, raw }, mode);
      return look ? { text: `${page.text}\n${look.text}`, shown: [...(page.shown ?? []), look.shown] } : page;
    },
  };
}

export interface Source {
  readonly place: Place;
  readonly file: FileText;
  readonly flaw?: string;
  readonly memory: Recollection;
}

export async function openFile({ workspace, snapshots }: ToolContext, place: Place): Promise<Source> {
  const found = await workspace.read(place.path);
  if (!found) throw new Error(`${place.label} does not exist.`);
  const file = new FileText(found.text);
  return { place, file, flaw: found.flaw, memory: snapshots.recall(place.path, file) };
}

interface Page {
  readonly start: number;
  readonly count: number;
  readonly whole: boolean;
  readonly raw: boolean;
}

export function showPage({ place, file, flaw, memory }: Source, page: Page, mode: EditMode): ToolResult {
  const { start, count, whole, raw } = page;
  const total = file.lineCount;
  if (start > 0 && start >= total) throw new Error(`${place.label} ends at line ${total}.`);
  const span = { start, end: Math.min(total, start + count) };
  const listing = listLines(file, [span], raw ? "raw" : mode, whole ? WHOLE_LIMITS : USUAL_LIMITS);
  const { next } = listing;

  const rows = [
    mode === "crc" && heading(place.label, file, mode),
    total === 0 && "[empty file]",
    total > 0 && (raw ? listing.text : withoutRepeats(listing.text, start, memory)),
    next < total && `[lines ${start + 1}-${next} of ${total}; more continues]`,
    listing.hasCutLines &&
      (whole ? "[… cuts a line too long to show]" : "[… cuts long lines; whole shows them]"),
    flaw && `[${flaw}]`,
  ];
  return {
    text: rows.filter((row) => typeof row === "string").join("\n"),
    shown: [{ ...showing(place.path, file, listing.seen, !raw), read: { next, raw } }],
  };
}

/** Names the lines that the model has just seen, in place of listing them again. */
function withoutRepeats(listing: string, start: number, memory: Recollection): string {
  const rows = listing.split("\n");
  const lines = rows.map((_, offset) => ({ start: start + offset, end: start + offset + 1 }));
  for (const run of merged(lines.filter((line) => memory.hasListing(line))).toReversed()) {
    const count = lengthOf(run);
    if (count === lines.length ? listing.length > MAX_REPEATED : count >= MIN_LINES_SKIPPED)
      rows.splice(run.start - start, count, `[lines ${run.start + 1}-${run.end} are as you last saw them]`);
  }
  return rows.join("\n");
}
