import { afterAgentEdit, afterOthersEdit } from "./rebase/follow.ts";
import { creates, reverted, unchanged, textOf, visiblePart } from "./changes.ts";

/** A file's text on both sides of one change. Nothing where it did not exist. */
export interface Transition {
  readonly before: string | undefined;
  readonly after: string | undefined;
}

export interface Undoing {
  readonly text: string | undefined;
  /** Where, in that text, changes stay because others have since edited the same lines. Counted from 0. */
  readonly conflicts: readonly number[];
}

/** Takes a series of changes back out of a file's current text, and keeps what others did in between and since. */
export function undo(transitions: readonly Transition[], current: string | undefined): Undoing {
  let review = unchanged(transitions[0]?.before);
  const lost: number[] = [];
  const follow = (text: string | undefined) => {
    if (text === textOf(review.lines)) return;
    const followed = afterOthersEdit(review, text, "typed");
    const wasCreatedOrDeleted = (review.lines.length === 0) !== (text === undefined);
    if (wasCreatedOrDeleted && followed.undone.length < review.changes.length) lost.push(0);
    review = followed.review;
  };
  for (const { before, after } of transitions) {
    follow(before);
    review = afterAgentEdit(review, after, "");
  }
  follow(current);

  // Of a file that the turn created and the user added to, the additions alone would be of no use.
  const clean = review.changes.filter(
    (change) => !change.touched && !(creates(change) && change.end < review.lines.length),
  );
  const { lines, changes } = reverted(review, clean);
  return {
    text: textOf(lines),
    conflicts: [...lost, ...changes.map((change) => visiblePart(change).start)],
  };
}
