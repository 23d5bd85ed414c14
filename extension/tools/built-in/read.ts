import * as z from "zod";
import type { Span } from "../../edits/lines.ts";
import { indicesOf, lengthOf, merged } from "../../edits/lines.ts";
import { heading, listLines, USUAL_LIMITS } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { AnchorResolver } from "../../edits/anchor-resolver.ts";
import { showing } from "../../edits/shown.ts";
import { isFolder } from "../../workspace/disk.ts";
import { firstLook } from "./outline.ts";
import type { Source } from "../files/open-file.ts";
import { openFile } from "../files/open-file.ts";
import type { Tool, ToolResult } from "../tool.ts";

export const DEFAULT_LINES = 500;
const WHOLE_LIMITS = { line: 120_000, total: 120_000 };
/** Characters that are cheaper to show again than to make the model look back for. */
const MAX_REPEATED = 200;
/** Among new lines, a gap shorter than this would only make them harder to follow. */
const MIN_LINES_SKIPPED = 20;

/** What a read past the end is shown instead. */
const LAST_LINES = 20;
const LINES_IN_PATH = /^(.+?)(?::|#L)(\d+)(?:-L?(\d+)|:\d+)?$/;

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
    interpret,
    async run({ path, start_line = 1, max_lines, whole = false, raw = false }, context) {
      const place = await context.authorizePath(path);
      if (await isFolder(place.path)) throw new Error(`${place.label || "."} is a folder. Use list or find.`);
      const source = await openFile(context, place);
      const isOpenEnded = start_line <= 1 && max_lines === undefined && !whole && !raw;
      const look = isOpenEnded ? await firstLook(source, mode, context) : undefined;
      const count = max_lines ?? look?.lines ?? (whole ? Infinity : DEFAULT_LINES);
      const page = showPage(source, { start: Math.max(0, start_line - 1), count, whole, raw }, mode);
      return look ? { text: `${page.text}\n${look.text}`, shown: [...(page.shown ?? []), look.shown] } : page;
    },
  };
}

/** Other agents' reads take a last line, or lines behind the path as in `a.js:10-12`. */
function interpret({ end_line, ...input }: Record<string, unknown>): Record<string, unknown> {
  const [, path, first, last = end_line] = LINES_IN_PATH.exec(String(input.path)) ?? [];
  // `output:3` is a name of its own.
  const located = path && path !== "output" ? { start_line: first, ...input, path } : input;
  const count = Number(last) - Math.max(1, Number(located.start_line ?? 1)) + 1;
  return count > 0 ? { max_lines: count, ...located } : located;
}

interface Page {
  readonly start: number;
  readonly count: number;
  readonly whole: boolean;
  readonly raw: boolean;
}

export function showPage(source: Source, page: Page, mode: EditMode): ToolResult {
  const { place, file, flaw, memory } = source;
  const { start, count, whole, raw } = page;
  const total = file.lineCount;
  if (start > 0 && start >= total) {
    const end = showPage(
      source,
      { ...page, start: Math.max(0, total - LAST_LINES), count: LAST_LINES },
      mode,
    );
    return { ...end, text: `[${place.label} ends at line ${total}; this is its end]\n${end.text}` };
  }
  const span = { start, end: Math.min(total, start + count) };
  const listing = listLines(file, [span], raw ? "raw" : mode, whole ? WHOLE_LIMITS : USUAL_LIMITS);
  const { next } = listing;
  const repeats = raw ? [] : repeatsIn({ start, end: next }, listing.text, memory);
  // Lines that are only named are not shown again: the result that did show them may be compacted away.
  const named = new Set(repeats.flatMap(indicesOf));
  const listed = listing.seen.flatMap(indicesOf).filter((index) => !named.has(index));

  const rows = [
    mode === "crc" && heading(place.label, file, mode),
    total === 0 && "[empty file]",
    total > 0 && withoutRepeats(listing.text, start, repeats),
    next < total && `[lines ${start + 1}-${next} of ${total}; more continues]`,
    listing.hasCutLines &&
      (whole ? "[… cuts a line too long to show]" : "[… cuts long lines; whole shows them]"),
    flaw && `[${flaw}]`,
  ];
  return {
    text: rows.filter((row) => typeof row === "string").join("\n"),
    shown: [{ ...showing(place.path, file, spansOf(listed), !raw), read: { next, raw } }],
  };
}

/** The runs of lines that the model has just seen, and that are long enough to leave out. */
function repeatsIn(span: Span, listing: string, memory: AnchorResolver): Span[] {
  const runs = spansOf(
    indicesOf(span).filter((index) => memory.hasListing({ start: index, end: index + 1 })),
  );
  return runs.filter((run) =>
    lengthOf(run) === lengthOf(span) ? listing.length > MAX_REPEATED : lengthOf(run) >= MIN_LINES_SKIPPED,
  );
}

function withoutRepeats(listing: string, start: number, repeats: readonly Span[]): string {
  const rows = listing.split("\n");
  for (const run of repeats.toReversed())
    rows.splice(
      run.start - start,
      lengthOf(run),
      `[lines ${run.start + 1}-${run.end} are as you last saw them]`,
    );
  return rows.join("\n");
}

function spansOf(indices: readonly number[]): Span[] {
  return merged(indices.map((index) => ({ start: index, end: index + 1 })));
}
