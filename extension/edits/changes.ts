// The `changes` argument of the `tag` and `crc` modes: header lines, each followed by its new lines.
import type { Copy } from "./headers.ts";
import { isAgain, isReserved, readCopy, readHeader } from "./headers.ts";
import { isBlank, splitLines, withoutEnding } from "./lines.ts";

export interface WrittenHunk {
  /** As it was written, which may be no valid header. Empty for text that comes before the first one. */
  readonly header: string;
  readonly lines: (string | Copy)[];
}

export interface Changes {
  /** Whether they add to the file's held edit. */
  readonly again: boolean;
  readonly hunks: WrittenHunk[];
}

/** What models put around all of `changes`. Before the first header it cannot be new text, so it is left out. */
const WRAPPERS: [opening: RegExp, closing: RegExp][] = [
  [/^(```|~~~)/, /^(```+|~~~+)$/],
  [/^\*{3} (Begin Patch|Update File)/, /^\*{3} End Patch$/],
  [/^<\w+>$/, /^<\/\w+>$/],
];

/** Never fails: a hunk that is wrong is refused by itself, so that the others can be held. */
export function parseChanges(changes: string): Changes {
  const hunks: WrittenHunk[] = [];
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

/** The text that `parseChanges` reads as this hunk. */
export function formatHunk({ header, lines }: { header: string; lines: readonly string[] }): string {
  return [header, ...lines.map((line) => (needsEscape(line) ? `\\${line}` : line))].join("\n");
}

function needsEscape(line: string): boolean {
  return isReserved(line.replace(/^\\+/, ""));
}

function unwrapped(lines: string[]): string[] {
  const first = lines.findIndex((line) => !isBlank(line));
  const [, closing] = WRAPPERS.find(([opening]) => opening.test(lines[first]?.trim() ?? "")) ?? [];
  if (!closing) return lines;
  const last = lines.findLastIndex((line) => !isBlank(line));
  return unwrapped(lines.slice(first + 1, closing.test(lines[last]?.trim() ?? "") ? last : undefined));
}
