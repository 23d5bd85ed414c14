// Formats a file's lines for the model to read, each behind its anchor.
import { type FileText, hashLine, tagOf } from "./file-text.ts";
import { formatAnchor } from "./headers.ts";
import { mergeSpans, type Span } from "./lines.ts";
import type { EditMode } from "./modes.ts";

export interface ListingLimits {
  /** The most characters of one line. A longer line is cut, and does not count as seen. */
  readonly line: number;
  /** The most characters in all. The listing stops before the line that would exceed them. */
  readonly total: number;
}

export interface Listing {
  readonly text: string;
  /** The lines that are shown in full. */
  readonly seen: readonly Span[];
  /** The index of the line after the last one listed. */
  readonly next: number;
  readonly hasCutLines: boolean;
  readonly isComplete: boolean;
}

const LONGEST_QUOTE = 60;

export const DEFAULT_LISTING_LIMITS: ListingLimits = { line: 2000, total: 32_000 };

/** Lists the lines with the anchors of an edit mode, or with none if `style` is `raw`. */
export function listLines(
  file: FileText,
  spans: readonly Span[],
  style: EditMode | "raw",
  limits: ListingLimits,
): Listing {
  const rows: string[] = [];
  const seen: Span[] = [];
  let size = 0;
  let next = 0;
  let hasCutLines = false;
  const listing = (isComplete: boolean) => ({
    text: rows.join("\n"),
    seen: mergeSpans(seen),
    next,
    hasCutLines,
    isComplete,
  });

  for (const { start, end } of mergeSpans(spans)) {
    for (let index = start; index < end; index++) {
      const line = file.line(index) ?? "";
      const prefix =
        style === "raw" ? "" : `${formatAnchor(index, style === "tag" ? tagOf(hashLine(line)) : "")} `;
      const row = prefix + truncate(line, limits.line);
      size += row.length + 1;
      if (size > limits.total && rows.length > 0) return listing(false);
      rows.push(row);
      next = index + 1;
      if (line.length > limits.line) hasCutLines = true;
      else seen.push({ start: index, end: next });
    }
  }
  return listing(true);
}

/** Returns the line above a listing: the file's name and, in `crc` mode, its checksum. */
export function listingHeading(label: string, file: FileText, mode: EditMode): string {
  return mode === "crc" ? `${label} crc ${file.crc}` : label;
}

/** Shortens a text to `length` characters and an ellipsis, without splitting a surrogate pair. */
export function truncate(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Quotes the beginning of a line, for a message about it. */
export function quoteLine(line: string): string {
  return `"${truncate(line.trim(), LONGEST_QUOTE)}"`;
}
