// A diff says only which lines are gone and which are new. Who owns a new line depends on where it came from:
// a line that was retouched stays with whoever wrote it, and what was pasted in its place does not.
import { diffArrays } from "diff";
import type { Difference } from "./differences.ts";
import type { Span } from "./lines.ts";
import { areEqual, isBlank, isTrivial, lengthOf, linesAt } from "./lines.ts";

/** A file's lines before and after some edits, without their endings. */
export type Versions = Readonly<Record<keyof Difference, readonly string[]>>;

type Words = readonly string[];

interface WordedLine {
  readonly text: string;
  readonly words: Words;
}

/** Comparing lines by their words is slow. Past this many that find no partner, none does. */
const MAX_UNPAIRED = 400;

/** Extends replacements across blanks and brackets, which any pasted block shares with what it replaced. */
export function joinReplacements(edits: readonly Difference[], versions: Versions): Difference[] {
  const result: Difference[] = [];
  for (const edit of edits) {
    const last = result.at(-1);
    const goesOn =
      last &&
      lengthOf(last.before) + lengthOf(edit.before) > 0 &&
      versions.before.slice(last.before.end, edit.before.start).every(isTrivial);
    if (!goesOn) result.push(edit);
    else
      result[result.length - 1] = {
        before: { start: last.before.start, end: edit.before.end },
        after: { start: last.after.start, end: edit.after.end },
      };
  }
  return result;
}

/** Splits an edit into the single lines that it retouched, and what lies between them. */
export function dissect(edit: Difference, versions: Versions): Difference[] {
  return splitAtPairs(edit, versions, areEqual).flatMap((piece) =>
    isReflow(piece, versions) ? [piece] : splitAtPairs(piece, versions, shareHalfTheirWords),
  );
}

/** Whether an edit only moves words from line to line, as a formatter does, or Enter and Backspace. */
export function isReflow({ before, after }: Difference, versions: Versions): boolean {
  const letters = (span: Span, lines: readonly string[]) => linesAt(span, lines).flatMap(wordsOf).join("");
  const old = letters(before, versions.before);
  return old !== "" && old === letters(after, versions.after);
}

function splitAtPairs(
  edit: Difference,
  versions: Versions,
  areAlike: (a: Words, b: Words) => boolean,
): Difference[] {
  const [old, now] = [wordedLines(edit.before, versions.before), wordedLines(edit.after, versions.after)];
  const comparator = (a: WordedLine, b: WordedLine) =>
    hasWords(a) || hasWords(b) ? areAlike(a.words, b.words) : isBlank(a.text) === isBlank(b.text);
  const runs = diffArrays(old, now, { comparator, maxEditLength: MAX_UNPAIRED }) ?? [];
  const kept = runs.flatMap(({ added, removed, value }) => (added || removed ? [] : value));
  // Blanks and brackets alone do not show that new text came from the old.
  if (now.some(hasWords) && !kept.some(hasWords)) return [edit];

  const pieces: Difference[] = [];
  let rest = edit;
  const take = (removed: number, added: number) => {
    const [before, restBefore] = splitAfter(removed, rest.before);
    const [after, restAfter] = splitAfter(added, rest.after);
    if (!areEqual(linesAt(before, versions.before), linesAt(after, versions.after)))
      pieces.push({ before, after });
    rest = { before: restBefore, after: restAfter };
  };
  let unpaired = { removed: 0, added: 0 };
  for (const { added, removed, count } of runs) {
    if (added || removed) {
      unpaired[added ? "added" : "removed"] += count;
      continue;
    }
    take(unpaired.removed, unpaired.added);
    unpaired = { removed: 0, added: 0 };
    for (let pair = 0; pair < count; pair++) take(1, 1);
  }
  take(lengthOf(rest.before), lengthOf(rest.after));
  return pieces;
}

function wordedLines(span: Span, lines: readonly string[]): WordedLine[] {
  return linesAt(span, lines).map((text) => ({ text, words: wordsOf(text) }));
}

function wordsOf(line: string): Words {
  return line.match(/[\p{L}\p{N}_]+/gu) ?? [];
}

function hasWords({ words }: WordedLine): boolean {
  return words.length > 0;
}

function shareHalfTheirWords(a: Words, b: Words): boolean {
  const others = new Set(b);
  return 2 * a.filter((word) => others.has(word)).length >= Math.max(a.length, b.length);
}

function splitAfter(count: number, { start, end }: Span): [Span, Span] {
  return [
    { start, end: start + count },
    { start: start + count, end },
  ];
}
