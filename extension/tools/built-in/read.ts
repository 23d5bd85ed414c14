import * as z from "zod";
import type { AnchorResolver } from "../../edits/anchor-resolver.ts";
import { indicesOf, lengthOf, LINES_IN_PATH, mergeSpans, type Span } from "../../edits/lines.ts";
import { DEFAULT_LISTING_LIMITS, listingHeading, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { shownRecord } from "../../edits/shown-lines.ts";
import { isFolder } from "../../workspace/disk.ts";
import { type OpenedFile, openFile } from "../files/open-file.ts";
import { declarationsOf } from "../syntax/declarations.ts";
import { lookUpSymbols } from "../syntax/symbol-lookup.ts";
import { defineTool, type Tool, type ToolContext, type ToolResult } from "../tool.ts";
import { outlineForFirstRead } from "./outline.ts";

export const DEFAULT_LINES = 500;
const WHOLE_LIMITS = { line: 120_000, total: 120_000 };
/** A listing of up to this many characters is shown again even if the model has just seen it. */
const MAX_REPEATED = 200;
/** Between new lines, a shorter run of seen lines is shown again, since a gap would be harder to follow. */
const MIN_LINES_SKIPPED = 20;

/** A read that starts past the end of a file shows this many of its last lines. */
const LAST_LINES = 20;

const FORMATS = { tag: "LINE:TAG TEXT", crc: "LINE TEXT under the file's crc", replace: "LINE TEXT" };

export function readTool(mode: EditMode): Tool {
  return defineTool({
    name: "read",
    description: `Show ${DEFAULT_LINES} lines of a file, or the whole, as ${FORMATS[mode]}. raw: text only.`,
    validator: z.strictObject({
      path: z.string().describe("May end with a range, as in a.py:10-40"),
      symbol: z.string().optional().describe("Show only these declarations, as in: parse, Stack.push"),
      start_line: z.int().min(0).optional(),
      max_lines: z.int().min(1).optional(),
      whole: z.boolean().optional(),
      raw: z.boolean().optional(),
    }),
    effect: "read",
    normalize,
    async run({ path, symbol = "", start_line = 1, max_lines, whole = false, raw = false }, context) {
      const resolved = await context.authorizePath(path);
      if (await isFolder(resolved.path))
        throw new Error(`${resolved.label || "."} is a folder. Use list or find.`);
      const opened = await openFile(context, resolved);
      const options = { maxLines: max_lines, whole, raw };
      if (/[^\s,]/.test(symbol)) return readSymbols(opened, symbol, options, mode, context);
      const span = { start: Math.max(0, start_line - 1), end: opened.file.lineCount };
      return readSpan(opened, span, { ...options, mayOutline: span.start === 0 }, mode, context);
    },
  });
}

interface ReadOptions {
  readonly maxLines: number | undefined;
  readonly whole: boolean;
  readonly raw: boolean;
}

/** Shows the first page of `span`, or only its beginning and an outline if the model has set no length. */
async function readSpan(
  opened: OpenedFile,
  span: Span,
  { maxLines, whole, raw, mayOutline }: ReadOptions & { readonly mayOutline: boolean },
  mode: EditMode,
  context: ToolContext,
): Promise<ToolResult> {
  const isOpenEnded = mayOutline && maxLines === undefined && !whole && !raw;
  const outline = isOpenEnded ? await outlineForFirstRead(opened, span, mode, context) : undefined;
  const count = maxLines ?? outline?.lines ?? (whole ? Infinity : DEFAULT_LINES);
  const page = showPage(opened, { ...span, count, whole, raw }, mode);
  if (!outline) return page;
  return { ...page, text: `${page.text}\n${outline.text}`, shown: [...(page.shown ?? []), ...outline.shown] };
}

async function readSymbols(
  opened: OpenedFile,
  symbols: string,
  options: ReadOptions,
  mode: EditMode,
  context: ToolContext,
): Promise<ToolResult> {
  const { resolved, file } = opened;
  const declarations = await declarationsOf(resolved.path, file, context.grammars);
  const { spans, remarks } = lookUpSymbols(symbols, declarations, file);
  if (spans.length === 0) throw new Error(remarks.join("\n"));

  const pages: ToolResult[] = [];
  let room = (options.whole ? WHOLE_LIMITS : DEFAULT_LISTING_LIMITS).total;
  for (const span of spans) {
    const page = await readSpan(opened, span, { ...options, mayOutline: true }, mode, context);
    room -= page.text.length;
    if (room >= 0 || pages.length === 0) pages.push(page);
    else remarks.push(`Lines ${span.start + 1}-${span.end} are left out for length.`);
  }
  const [first, last] = [pages[0]?.details, pages.at(-1)?.details];
  return {
    text: [...pages.map(({ text }) => text), ...remarks].join("\n"),
    shown: pages.flatMap(({ shown = [] }) => shown),
    ...(first?.kind === "read" &&
      last?.kind === "read" && { details: { ...first, lastLine: last.lastLine } }),
  };
}

/** Accepts lines after the path, which take the fewest tokens, and the `end_line` of other agents' read tools. */
function normalize({ end_line, ...input }: Record<string, unknown>): Record<string, unknown> {
  const [, path, first, last = end_line] = LINES_IN_PATH.exec(String(input.path)) ?? [];
  // `output:3` is the name of a command's output, not line 3 of a file.
  const located = path && path !== "output" ? { start_line: first, ...input, path } : input;
  const count = Number(last) - Math.max(1, Number(located.start_line ?? 1)) + 1;
  return count > 0 ? { max_lines: count, ...located } : located;
}

interface Page {
  readonly start: number;
  /** Where the text that was asked for ends, if that is before the end of the file. */
  readonly end?: number;
  readonly count: number;
  readonly whole: boolean;
  readonly raw: boolean;
}

export function showPage(opened: OpenedFile, page: Page, mode: EditMode): ToolResult {
  const { resolved, file, encodingError, resolver } = opened;
  const { start, count, whole, raw } = page;
  const total = file.lineCount;
  const { end = total } = page;
  if (start > 0 && start >= total) {
    const last = showPage(
      opened,
      { ...page, start: Math.max(0, total - LAST_LINES), count: LAST_LINES },
      mode,
    );
    return { ...last, text: `[${resolved.label} ends at line ${total}; this is its end]\n${last.text}` };
  }
  const span = { start, end: Math.min(end, start + count) };
  const listing = listLines(file, [span], raw ? "raw" : mode, whole ? WHOLE_LIMITS : DEFAULT_LISTING_LIMITS);
  const { next } = listing;
  const repeats = raw ? [] : repeatsIn({ start, end: next }, listing.text, resolver);
  // Omitted lines do not count as shown by this result, since compaction may drop the earlier one that has them.
  const omitted = new Set(repeats.flatMap(indicesOf));
  const listed = listing.seen.flatMap(indicesOf).filter((index) => !omitted.has(index));

  const rows = [
    mode === "crc" && listingHeading(resolved.label, file, mode),
    total === 0 && "[empty file]",
    total > 0 && withoutRepeats(listing.text, start, repeats),
    next < end && `[lines ${start + 1}-${next} of ${total}; more continues]`,
    listing.hasCutLines &&
      (whole ? "[… cuts a line too long to show]" : "[… cuts long lines; whole shows them]"),
    encodingError && `[${encodingError}]`,
  ];
  return {
    text: rows.filter((row) => typeof row === "string").join("\n"),
    shown: [{ ...shownRecord(resolved.path, file, spansOf(listed), !raw), read: { next, raw } }],
    ...(total > 0 && { details: { kind: "read", firstLine: start + 1, lastLine: next } }),
  };
}

/** Finds the runs of lines that the model has just seen, and that are long enough to leave out. */
function repeatsIn(span: Span, listing: string, resolver: AnchorResolver): Span[] {
  const runs = spansOf(
    indicesOf(span).filter((index) => resolver.hasListing({ start: index, end: index + 1 })),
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
  return mergeSpans(indices.map((index) => ({ start: index, end: index + 1 })));
}
