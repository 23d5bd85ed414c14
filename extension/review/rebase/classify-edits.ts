// The second step of a rebase over someone else's edit. A diff says only which lines are gone and which are new, but
// who owns a new line depends on where it came from. A line that was revised still belongs to whoever wrote it, and
// text that was pasted in its place does not.
import { diffArrays } from "diff";
import type { Difference } from "../../edits/differences.ts";
import { areEqual, isBlank, isTrivial, lengthOf, linesAt, type Span } from "../../edits/lines.ts";

/** A file's lines before and after some edits, without their endings. */
export type EditedLines = Readonly<Record<keyof Difference, readonly string[]>>;

export interface ClassifiedEdit extends Difference {
  /** Whether the new lines are the old ones, slightly edited or reflowed, and not other text in their place. */
  readonly isRevision: boolean;
}

type LineMatcher = (a: TokenizedLine, b: TokenizedLine) => boolean;

interface TokenizedLine {
  readonly text: string;
  readonly words: readonly string[];
}

/** Comparing lines by their words is slow. If more lines than this have no match, the edit is left unsplit. */
const MAX_UNPAIRED = 200;
const WORD = /[\p{L}\p{N}_]+/gu;

/** Splits edits into single lines that were slightly edited, lines that were reflowed, and blocks of other text. */
export function classifyEdits(edits: readonly Difference[], versions: EditedLines): ClassifiedEdit[] {
  const parts = edits
    .flatMap((edit) => splitAtPairs(edit, versions, haveSameWords))
    .flatMap((edit) => (isReflow(edit, versions) ? [edit] : splitAtPairs(edit, versions, areSimilar)));

  const pieces: ClassifiedEdit[] = [];
  for (const part of parts) {
    const isRevision = isReflow(part, versions) || isSmallEdit(part, versions);
    const last = pieces.at(-1);
    if (!isRevision && last?.isRevision === false && continuesBlock(last, part, versions)) {
      const before = { start: last.before.start, end: part.before.end };
      const after = { start: last.after.start, end: part.after.end };
      pieces[pieces.length - 1] = { before, after, isRevision };
    } else {
      pieces.push({ ...part, isRevision });
    }
  }
  return pieces;
}

/** Whether an edit only moves words from line to line, as a formatter does, or Enter and Backspace. */
function isReflow({ before, after }: Difference, versions: EditedLines): boolean {
  const letters = (span: Span, lines: readonly string[]) => linesAt(span, lines).flatMap(wordsOf).join("");
  const old = letters(before, versions.before);
  return old !== "" && old === letters(after, versions.after);
}

/** Whether an edit replaces one line with a similar one. */
function isSmallEdit({ before, after }: Difference, versions: EditedLines): boolean {
  if (lengthOf(before) !== 1 || lengthOf(after) !== 1) return false;
  const [[old], [now]] = [tokenize(before, versions.before), tokenize(after, versions.after)];
  return old !== undefined && now !== undefined && linesMatch(old, now, areSimilar);
}

/** Whether two edits are one paste, which a diff splits at blanks and brackets that the old text also had. */
function continuesBlock(block: Difference, next: Difference, versions: EditedLines): boolean {
  const replaces = lengthOf(block.before) + lengthOf(next.before) > 0;
  return replaces && versions.before.slice(block.before.end, next.before.start).every(isTrivial);
}

/** Pairs the old and new lines that are alike. Each pair, and each run between pairs, becomes an edit of its own. */
function splitAtPairs(edit: Difference, versions: EditedLines, areAlike: LineMatcher): Difference[] {
  const [old, now] = [tokenize(edit.before, versions.before), tokenize(edit.after, versions.after)];
  const comparator = (a: TokenizedLine, b: TokenizedLine) => linesMatch(a, b, areAlike);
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

function tokenize(span: Span, lines: readonly string[]): TokenizedLine[] {
  return linesAt(span, lines).map((text) => ({ text, words: wordsOf(text) }));
}

function wordsOf(line: string): string[] {
  return line.match(WORD) ?? [];
}

function hasWords({ words }: TokenizedLine): boolean {
  return words.length > 0;
}

function linesMatch(a: TokenizedLine, b: TokenizedLine, areAlike: LineMatcher): boolean {
  return hasWords(a) || hasWords(b) ? areAlike(a, b) : isBlank(a.text) === isBlank(b.text);
}

function haveSameWords(a: TokenizedLine, b: TokenizedLine): boolean {
  return areEqual(a.words, b.words);
}

function areSimilar(a: TokenizedLine, b: TokenizedLine): boolean {
  const others = new Set(b.words);
  const shared = a.words.filter((word) => others.has(word)).length;
  return 2 * shared >= Math.max(a.words.length, b.words.length) || isRenamed(a, b);
}

/** Whether one word became another throughout, and the punctuation stayed the same. */
function isRenamed(a: TokenizedLine, b: TokenizedLine): boolean {
  if (a.words.length !== b.words.length) return false;
  const renamings = a.words.flatMap((word, at) => (word === b.words[at] ? [] : `${word} ${b.words[at]}`));
  if (new Set(renamings).size !== 1) return false;
  const punctuation = a.text.replace(WORD, "");
  return !isBlank(punctuation) && punctuation === b.text.replace(WORD, "");
}

function splitAfter(count: number, { start, end }: Span): [Span, Span] {
  return [
    { start, end: start + count },
    { start: start + count, end },
  ];
}
