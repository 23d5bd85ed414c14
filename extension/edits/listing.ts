import type { FileText } from "./file-text.ts";
import { printOf, tagOf } from "./file-text.ts";
import type { Span } from "./lines.ts";
import { merged } from "./lines.ts";
import type { EditMode } from "./modes.ts";

export interface Limits {
  /** Characters of a line. The rest is cut, and such a line does not count as seen. */
  readonly line: number;
  /** Characters in all. The listing stops before the line that would pass them. */
  readonly total: number;
}

export interface Listing {
  readonly text: string;
  /** The lines that are shown in full. */
  readonly seen: readonly Span[];
  /** The line after the last one listed. */
  readonly next: number;
  readonly hasCutLines: boolean;
  readonly isComplete: boolean;
}

const LONGEST_QUOTE = 60;

export const USUAL_LIMITS: Limits = { line: 2000, total: 32_000 };

/** Lines as the model reads them in that mode, or without any prefix. */
export function listLines(
  file: FileText,
  spans: readonly Span[],
  style: EditMode | "raw",
  limits: Limits,
): Listing {
  const rows: string[] = [];
  const seen: Span[] = [];
  let size = 0;
  let next = 0;
  let hasCutLines = false;
  const listing = (isComplete: boolean) => ({
    text: rows.join("\n"),
    seen: merged(seen),
    next,
    hasCutLines,
    isComplete,
  });

  for (const { start, end } of merged(spans)) {
    for (let index = start; index < end; index++) {
      const line = file.line(index) ?? "";
      const row = prefixed(index, line, cut(line, limits.line), style);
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

/** The line above a file's lines: its name and, in `crc` mode, its checksum. */
export function heading(label: string, file: FileText, mode: EditMode): string {
  return mode === "crc" ? `${label} crc ${file.crc}` : label;
}

export function cut(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** The beginning of a line, for a message about it. */
export function quoted(line: string): string {
  return `"${cut(line.trim(), LONGEST_QUOTE)}"`;
}

function prefixed(index: number, line: string, visible: string, style: EditMode | "raw"): string {
  if (style === "raw") return visible;
  const anchor = style === "tag" ? `${index + 1}:${tagOf(printOf(line))}` : `${index + 1}`;
  return `${anchor} ${visible}`;
}
