import { differences } from "../edits/differences.ts";
import { areEqual } from "../edits/lines.ts";
import type { Change, Review } from "./changes.ts";
import { comparable, linesOf } from "./changes.ts";

/** A file as version control has it, now and when the review last looked. Nothing if it is not there. */
export interface Committed {
  readonly then: string | undefined;
  readonly now: string | undefined;
  readonly isOtherBranch: boolean;
}

/**
 * The changes that version control has overtaken, so that their originals no longer belong in this file:
 * committed, stashed, or lying where a checkout or a pull brought other text.
 */
export function overtaken(review: Review, { then, now, isOtherBranch }: Committed): Change[] {
  const [inOld, inNew] = [counterpartsIn(then, review), counterpartsIn(now, review)];
  return review.changes.filter((change) => {
    if (then !== now && !areEqual(inOld(change), inNew(change))) return true;
    const lines = comparable(review.lines.slice(change.start, change.end));
    return change.touched === "on-disk" && (isOtherBranch || areEqual(lines, inNew(change)));
  });
}

/** Gives the lines that another version of the file has in a change's place. */
function counterpartsIn(text: string | undefined, review: Review): (change: Change) => readonly string[] {
  const other = comparable(linesOf(text));
  const edits = differences(comparable(review.lines), other);
  return (change) => {
    let { start, end } = change;
    for (const { before, after } of edits) {
      if (before.start > change.end) break;
      if (before.end < change.start) start = after.end + (change.start - before.end);
      else if (before.start <= change.start) start = after.start;
      end = after.end + Math.max(0, change.end - before.end);
    }
    return other.slice(start, end);
  };
}
