// A diff says only which lines are gone and which are new. Who owns a new line depends on where it came from:
// a line that was retouched stays with whoever wrote it, and what was pasted in its place does not.
import { diffArrays } from "diff";
import type { Difference } from "../../edits/differences.ts";
import type { Span } from "../../edits/lines.ts";
import { areEqual, isBlank, isTrivial, lengthOf, linesAt } from "../../edits/lines.ts";

/** A file's lines before and after some edits, without their endings. */
export type Versions = Readonly<Record<keyof Difference, readonly string[]>>;

export interface Piece extends Difference {
  /** Its new lines are its old ones, retouched or reflowed, and not other text in their place. */
  readonly isRework: boolean;
}

type Likeness = (a: WordedLine, b: WordedLine) => boolean;

interface WordedLine {
  readonly text: string;
  readonly words: readonly string[];
}

/** Comparing lines by their words is slow. Past this many in one edit that find no partner, none does. */
const MAX_UNPAIRED = 200;
const WORD = /[\p{L}\p{N}_]+/gu;

/** The same edits as single lines that were retouched, lines that were reflowed, and blocks of other text. */
export function dissect(edits: readonly Difference[], versions: Versions): Piece[] {
  const parts = edits
    .flatMap((edit) => splitAtPairs(edit, versions, haveSameWords))
    .flatMap((edit) => (isReflow(edit, versions) ? [edit] : splitAtPairs(edit, versions, areSimilar)));

  const pieces: Piece[] = [];
  for (const part of parts) {
    const isRework = isReflow(part, versions) || isRetouch(part, versions);
    const last = pieces.at(-1);
    if (!isRework && last?.isRework === false && goesOn(last, part, versions)) {
      const before = { start: last.before.start, end: part.before.end };
      const after = { start: last.after.start, end: part.after.end };
      pieces[pieces.length - 1] = { before, after, isRework };
    } else {
      pieces.push({ ...part, isRework });
    }
  }
  return pieces;
}

/** Whether an edit only moves words from line to line, as a formatter does, or Enter and Backspace. */
function isReflow({ before, after }: Difference, versions: Versions): boolean {
  const letters = (span: Span, lines: readonly string[]) => linesAt(span, lines).flatMap(wordsOf).join("");
  const old = letters(before, versions.before);
  return old !== "" && old === letters(after, versions.after);
}

function isRetouch({ before, after }: Difference, versions: Versions): boolean {
  if (lengthOf(before) !== 1 || lengthOf(after) !== 1) return false;
  const [[old], [now]] = [wordedLines(before, versions.before), wordedLines(after, versions.after)];
  return old !== undefined && now !== undefined && arePartners(old, now, areSimilar);
}

/** A pasted block shares some blanks and brackets with what it replaced, so a diff tells it in parts. */
function goesOn(block: Difference, next: Difference, versions: Versions): boolean {
  const replaces = lengthOf(block.before) + lengthOf(next.before) > 0;
  return replaces && versions.before.slice(block.before.end, next.before.start).every(isTrivial);
}

function splitAtPairs(edit: Difference, versions: Versions, areAlike: Likeness): Difference[] {
  const [old, now] = [wordedLines(edit.before, versions.before), wordedLines(edit.after, versions.after)];
  const comparator = (a: WordedLine, b: WordedLine) => arePartners(a, b, areAlike);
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

function wordsOf(line: string): string[] {
  return line.match(WORD) ?? [];
}

function hasWords({ words }: WordedLine): boolean {
  return words.length > 0;
}

function arePartners(a: WordedLine, b: WordedLine, areAlike: Likeness): boolean {
  return hasWords(a) || hasWords(b) ? areAlike(a, b) : isBlank(a.text) === isBlank(b.text);
}

function haveSameWords(a: WordedLine, b: WordedLine): boolean {
  return areEqual(a.words, b.words);
}

function areSimilar(a: WordedLine, b: WordedLine): boolean {
  const others = new Set(b.words);
  const shared = a.words.filter((word) => others.has(word)).length;
  return 2 * shared >= Math.max(a.words.length, b.words.length) || isRenamed(a, b);
}

/** Whether one word became another throughout, and the marks around them stayed. */
function isRenamed(a: WordedLine, b: WordedLine): boolean {
  if (a.words.length !== b.words.length) return false;
  const renamings = a.words.flatMap((word, at) => (word === b.words[at] ? [] : `${word} ${b.words[at]}`));
  if (new Set(renamings).size !== 1) return false;
  const marks = a.text.replace(WORD, "");
  return !isBlank(marks) && marks === b.text.replace(WORD, "");
}

function splitAfter(count: number, { start, end }: Span): [Span, Span] {
  return [
    { start, end: start + count },
    { start: start + count, end },
  ];
}
