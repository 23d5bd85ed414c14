// Mistakes that models are known to make in the new lines of an edit.
import type { FileText } from "./file-text.ts";
import type { Edited, Hunk } from "./hunks.ts";
import type { Recollection } from "./recollection.ts";
import { Refusal } from "./refusal.ts";

const PREFIX = /^(?<number>\d+)(?::(?<tag>[a-z]{2}))?(?: |$)/;

/** Refuses new lines that still carry the `LINE:TAG` or `LINE` that a read put before them. */
export function refusePastedPrefixes(hunk: Hunk, file: FileText, memory: Recollection): void {
  const pasted =
    hunk.lines.find((line) => isCopiedFromListing(line, file, memory)) ?? numberedLikeListing(hunk, file);
  if (pasted !== undefined)
    throw new Refusal(
      `The new line "${pasted.slice(0, 60)}" begins with a line number from a read. Send the text alone.`,
    );
}

function isCopiedFromListing(line: string, file: FileText, memory: Recollection): boolean {
  const { number, tag } = PREFIX.exec(line)?.groups ?? {};
  if (number === undefined) return false;
  const index = Number(number) - 1;
  if (tag !== undefined) return memory.hasShownAnchor(index, tag);
  return Boolean(file.line(index)?.trim()) && line === `${number} ${file.line(index)}`;
}

/** The first new line, if all of them count up from the hunk's own place, and the file's own lines do not. */
function numberedLikeListing({ start, end, lines }: Hunk, file: FileText): string | undefined {
  const neighbours = [start - 1, start, end].map((index) => file.line(index) ?? "");
  if (neighbours.some((line) => PREFIX.test(line))) return undefined;
  const countsUp = lines.every((line, offset) => {
    const { number, tag } = PREFIX.exec(line)?.groups ?? {};
    // Bare numbers are ordinary data where no listing could have put them.
    return Number(number) === start + offset + 1 && (tag !== undefined || end > start);
  });
  return countsUp ? lines[0] : undefined;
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
