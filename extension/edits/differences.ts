import { diffArrays } from "diff";
import type { Span } from "./lines.ts";

/** The lines `before` became the lines `after`. */
export interface Difference {
  readonly before: Span;
  readonly after: Span;
}

/** The search is quadratic in this. Past it, one coarse difference is as true and comes at once. */
const MAX_EDIT_LENGTH = 2000;

export function differences(before: readonly string[], after: readonly string[]): Difference[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const beforeRest = before.slice(head, before.length - tail);
  const afterRest = after.slice(head, after.length - tail);
  const found: Difference[] = [];
  let from = head;
  let to = head;
  const keep = (beforeIndex: number, afterIndex: number) => {
    if (beforeIndex > from || afterIndex > to)
      found.push({ before: { start: from, end: beforeIndex }, after: { start: to, end: afterIndex } });
    from = beforeIndex + 1;
    to = afterIndex + 1;
  };
  forCommonLines(beforeRest, afterRest, (beforeIndex, afterIndex) =>
    keep(head + beforeIndex, head + afterIndex),
  );
  keep(before.length - tail, after.length - tail);
  return found;
}

function forCommonLines(
  before: readonly string[],
  after: readonly string[],
  visit: (beforeIndex: number, afterIndex: number) => void,
): void {
  // Lines that only one side has cannot match. Leaving them out makes even a full rewrite quick.
  const left = linesAlsoIn(before, after);
  const right = linesAlsoIn(after, before);
  const parts = diffArrays(left.lines, right.lines, { maxEditLength: MAX_EDIT_LENGTH }) ?? [];
  let leftDone = 0;
  let rightDone = 0;
  for (const { added, removed, count } of parts) {
    for (let step = 0; !added && !removed && step < count; step++)
      visit(left.indices[leftDone + step] ?? 0, right.indices[rightDone + step] ?? 0);
    if (!added) leftDone += count;
    if (!removed) rightDone += count;
  }
}

function linesAlsoIn(side: readonly string[], other: readonly string[]) {
  const present = new Set(other);
  const lines: string[] = [];
  const indices: number[] = [];
  side.forEach((line, index) => {
    if (!present.has(line)) return;
    lines.push(line);
    indices.push(index);
  });
  return { lines, indices };
}
