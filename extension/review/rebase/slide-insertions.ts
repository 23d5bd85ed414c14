// The first step of a rebase over someone else's edit.
import type { Difference } from "../../edits/differences.ts";
import { lengthOf, shiftSpan, type Span } from "../../edits/lines.ts";

/**
 * Among repeated lines, a diff can put an insertion in several places. Moves each one that lies inside a change
 * to the change's edge if it reads the same there, so that Reject keeps it. `lines` are those after the edits.
 */
export function slideInsertionsOut(
  edits: readonly Difference[],
  changes: readonly Span[],
  lines: readonly string[],
): Difference[] {
  const result: Difference[] = [];
  let next = 0;
  for (const [index, { before, after }] of edits.entries()) {
    while ((changes[next]?.end ?? Infinity) <= before.start) next++;
    const change = changes[next];
    const [floor, ceiling] = [result.at(-1)?.before.end ?? -1, edits[index + 1]?.before.start ?? Infinity];
    const fits = (place: number) =>
      floor < place && place < ceiling && readsTheSame(after, place - before.start, lines);
    const isInside = change && lengthOf(before) === 0 && change.start < before.start;
    const edge = isInside ? [change.start, change.end].find(fits) : undefined;
    const by = (edge ?? before.start) - before.start;
    result.push({ before: shiftSpan(before, by), after: shiftSpan(after, by) });
  }
  return result;
}

/** Whether the text is the same if the inserted span is taken to lie `by` lines further down, or up. */
function readsTheSame({ start, end }: Span, by: number, lines: readonly string[]): boolean {
  for (let offset = Math.min(0, by); offset < Math.max(0, by); offset++)
    if (lines[start + offset] !== lines[end + offset]) return false;
  return true;
}
