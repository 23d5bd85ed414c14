// Parses the `changes` argument of the `tag` and `crc` modes: header lines, each followed by its new lines.
import { type CopyDirective, isAgain, isReserved, readCopy, readHeader } from "./headers.ts";
import { isBlank, splitLines, withoutEnding } from "./lines.ts";

export interface ParsedHunk {
  /** The header as it was written, which may be invalid. It is empty for text that comes before the first header. */
  readonly header: string;
  readonly lines: (string | CopyDirective)[];
}

export interface ParsedChanges {
  /** Whether the first line is `@again`, which adds these hunks to the file's held edit. */
  readonly again: boolean;
  readonly hunks: ParsedHunk[];
}

/** Fences and tags that models put around all of `changes`. Before the first header they cannot be new text. */
const ARGUMENT_WRAPPER_KEYS: [opening: RegExp, closing: RegExp][] = [
  [/^(```|~~~)/, /^(```+|~~~+)$/],
  [/^\*{3} (Begin Patch|Update File)/, /^\*{3} End Patch$/],
  [/^<\w+>$/, /^<\/\w+>$/],
];

/** Never throws. An invalid hunk is refused later by itself, so that the valid ones can be held. */
export function parseChanges(changes: string): ParsedChanges {
  const hunks: ParsedHunk[] = [];
  let again = false;
  for (const line of unwrapped(splitLines(changes).map(withoutEnding))) {
    if (hunks.length === 0 && isBlank(line)) continue;
    if (hunks.length === 0 && isAgain(line)) {
      again = true;
    } else if (readHeader(line) ?? isAgain(line)) {
      hunks.push({ header: line.trimEnd(), lines: [] });
    } else {
      if (hunks.length === 0) hunks.push({ header: "", lines: [] });
      hunks.at(-1)?.lines.push(readCopy(line) ?? (needsEscape(line) ? line.slice(1) : line));
    }
  }
  return { again, hunks };
}

/** The inverse of `parseChanges`, for one hunk. */
export function formatHunk({ header, lines }: { header: string; lines: readonly string[] }): string {
  return [header, ...lines.map((line) => (needsEscape(line) ? `\\${line}` : line))].join("\n");
}

function needsEscape(line: string): boolean {
  return isReserved(line.replace(/^\\+/, ""));
}

function unwrapped(lines: string[]): string[] {
  const first = lines.findIndex((line) => !isBlank(line));
  const [, closing] =
    ARGUMENT_WRAPPER_KEYS.find(([opening]) => opening.test(lines[first]?.trim() ?? "")) ?? [];
  if (!closing) return lines;
  const last = lines.findLastIndex((line) => !isBlank(line));
  return unwrapped(lines.slice(first + 1, closing.test(lines[last]?.trim() ?? "") ? last : undefined));
}
