// Mistakes that models are known to make in the new lines of an edit.
import type { FileText } from "./file-text.ts";
import type { Edited, Hunk } from "./hunks.ts";
import type { EditMode } from "./modes.ts";
import type { Recollection } from "./recollection.ts";
import { Refusal } from "./refusal.ts";

const TAG_PREFIX = /^(?<number>\d+):(?<tag>[a-z]{2})(?: |$)/;
const NUMBER_PREFIX = /^(?<number>\d+) /;

/** Refuses new lines that still carry the `LINE:TAG` or `LINE` that a read put before them. */
export function refusePastedPrefixes(hunk: Hunk, file: FileText, memory: Recollection, mode: EditMode): void {
  const prefix = mode === "tag" ? TAG_PREFIX : NUMBER_PREFIX;
  const isCopied = (line: string) => {
    const { number, tag } = prefix.exec(line)?.groups ?? {};
    if (number === undefined) return false;
    const index = Number(number) - 1;
    if (tag !== undefined) return memory.hasShownAnchor(index, tag);
    return Boolean(file.line(index)?.trim()) && line === `${number} ${file.line(index)}`;
  };
  const pasted =
    hunk.lines.find(isCopied) ?? (looksLikeListing(hunk, file, prefix) ? hunk.lines[0] : undefined);
  if (pasted === undefined) return;
  throw new Refusal(
    `The new line "${pasted.slice(0, 60)}" begins with a line number from a read. Send the text alone.`,
  );
}

/** Whether all new lines count up from the hunk's own place, in a file whose own lines have no such prefix. */
function looksLikeListing({ start, end, lines }: Hunk, file: FileText, prefix: RegExp): boolean {
  // Bare numbers are ordinary data on a single line, and where no listing could have put them.
  if (prefix === NUMBER_PREFIX && (lines.length < 2 || start === end)) return false;
  if ([start - 1, start, end].some((index) => prefix.test(file.line(index) ?? ""))) return false;
  return lines.every((line, offset) => Number(prefix.exec(line)?.groups?.number) === start + offset + 1);
}

/** Lines that a hunk repeats from just outside its range, as when the range ends one line short. */
export function doubledLines(hunks: readonly Hunk[], before: FileText, { placed }: Edited): number[] {
  return hunks.flatMap(({ start, end, lines }, index) => {
    const now = placed[index];
    if (!now) return [];
    const repeats = (line: string | undefined, outside: number, inside: number) =>
      Boolean(line?.trim()) &&
      line === before.line(outside) &&
      (start === end || line !== before.line(inside));
    if (repeats(lines.at(-1), end, end - 1)) return [now.end];
    return repeats(lines[0], start - 1, start) ? [now.start] : [];
  });
}
