// The third step of a rebase over someone else's edit: shrinks the pending changes whose edges the edit crosses.
// If it is unclear whose a line is, it is the user's. Reject may then leave a line of the agent's, but never
// removes one of the user's.
import type { Difference } from "../../edits/differences.ts";
import {
  areEqual,
  isBlank,
  isTrivial,
  lengthOf,
  linesAt,
  overlap,
  type Span,
  withoutEnding,
} from "../../edits/lines.ts";
import { type Change, type EditSource, isEmpty } from "../changes.ts";
import type { ClassifiedEdit, EditedLines } from "./classify-edits.ts";

/** Returns the changes that remain, with their line numbers from before the edits, and those that are undone. */
export function trimChanges(
  changes: readonly Change[],
  edits: readonly ClassifiedEdit[],
  versions: EditedLines,
  touched: EditSource,
): { remaining: Change[]; undone: Change[] } {
  const remaining: Change[] = [];
  const undone: Change[] = [];
  let [first, last] = [0, 0];
  for (const change of changes) {
    while ((edits[first]?.before.end ?? Infinity) < change.start) first++;
    while ((edits[last]?.before.start ?? Infinity) <= change.end) last++;
    const touching = edits.slice(first, last);
    const trimmed = touching.reduce(
      (rest, edit) => withoutOverwritten(edit, rest, versions, touched),
      change,
    );
    const left = touching.reduce((rest, edit) => withoutRestored(edit, rest, versions), trimmed);
    if (left !== trimmed && isEmpty(left)) undone.push(change);
    else remaining.push(left);
  }
  return { remaining, undone };
}

/**
 * Returns a change without the lines that an edit has made the user's. If they cut or pasted over all of it and
 * its surroundings, an empty change is returned, so that undoing the turn can report the conflict there.
 */
function withoutOverwritten(
  edit: ClassifiedEdit,
  change: Change,
  versions: EditedLines,
  touched: EditSource,
): Change {
  const { before } = edit;
  if (!overlap(before, change) || edit.isRevision) return change;
  const above = { start: change.start, end: before.start };
  const below = { start: before.end, end: change.end };
  const isBlankAt = (span: Span) => linesAt(span, versions.before).every(isBlank);

  if (before.start < change.start || change.end < before.end) {
    const rest = change.start < before.start ? above : below;
    if (lengthOf(rest) > 0 && !isBlankAt(rest)) return { ...change, ...rest, touched };
    return { ...change, start: before.start, end: before.start, original: [], touched };
  }
  // Text typed on a blank line at the change's edge is the user's, since they may have added that line themselves.
  if (!isBlankAt(before) || linesAt(edit.after, versions.after).every(isBlank)) return change;
  if (isBlankAt(above)) return { ...change, ...below, touched };
  return isBlankAt(below) ? { ...change, ...above, touched } : change;
}

/** Removes from `original` the lines that a paste beside the change brings back, so Reject does not double them. */
function withoutRestored(edit: ClassifiedEdit, change: Change, versions: EditedLines): Change {
  // A line that is being typed may read like an original one for a moment.
  const isTyping = edit.isRevision || (lengthOf(edit.before) === 1 && lengthOf(edit.after) === 1);
  if (change.original.length === 0 || isTyping) return change;
  const isBelow = edit.before.start === change.end;
  if ((!isBelow && edit.before.end !== change.start) || restoresOriginal(edit, change, versions))
    return change;
  const added = linesAt(edit.after, versions.after);
  const original = change.original.map(withoutEnding);
  const asText = (lines: readonly string[]) => `\n${lines.join("\n")}\n`;

  const restored = asText(added).includes(asText(original))
    ? { start: 0, end: original.length }
    : isBelow
      ? { start: original.length - sharedRun(original, added), end: original.length }
      : { start: 0, end: sharedRun(added, original) };
  // Any pasted block may hold a blank line or a bracket.
  if (linesAt(restored, original).every(isTrivial)) return change;
  return { ...change, original: change.original.toSpliced(restored.start, lengthOf(restored)) };
}

/** Whether an insertion at the edge of a change consists of lines that the change removed there. */
export function restoresOriginal(
  { before, after }: Difference,
  change: Change,
  versions: EditedLines,
): boolean {
  if (lengthOf(before) > 0) return false;
  const inserted = linesAt(after, versions.after);
  const isInserted = (lines: readonly string[]) => areEqual(inserted, lines.map(withoutEnding));
  return (
    (before.start === change.start && isInserted(change.original.slice(0, inserted.length))) ||
    (before.start === change.end && isInserted(change.original.slice(-inserted.length)))
  );
}

/** Returns the largest number of lines that both end `first` and begin `second`. */
function sharedRun(first: readonly string[], second: readonly string[]): number {
  const start = first.findIndex((_, from) => {
    for (let at = from; at < first.length; at++) if (first[at] !== second[at - from]) return false;
    return true;
  });
  return start < 0 ? 0 : first.length - start;
}
