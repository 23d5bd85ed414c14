// The last step of a rebase: finds which new edits overlap which pending changes, and renumbers the rest.
import type { Difference } from "../../edits/differences.ts";
import { lengthOf, replaceSpans, shiftSpan, type Span } from "../../edits/lines.ts";
import type { Change, FileChanges } from "../changes.ts";

/** A run of new edits and pending changes that overlap each other. It has at least one edit. */
export interface OverlapGroup {
  readonly changes: readonly Change[];
  /** The lines that they cover, as they were before any of those changes. */
  readonly original: readonly string[];
  /** Where those lines are after the edits. */
  readonly now: Span;
}

/** Shifts the changes that no edit reaches, and replaces the changes of each group with what `resolve` returns. */
export function rebaseByGroups(
  review: FileChanges,
  edits: readonly Difference[],
  reaches: (edit: Difference, change: Change) => boolean,
  resolve: (group: OverlapGroup) => Change[],
): Change[] {
  const result: Change[] = [];
  let growth = 0;
  for (const group of groupsOf(review.changes, edits, reaches)) {
    const spans = [...group.changes, ...group.edits.map(({ before }) => before)];
    const start = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
    const end = spans.reduce((most, span) => Math.max(most, span.end), 0);
    const grown = group.edits.reduce(
      (sum, edit) => sum + lengthOf(edit.after) - lengthOf(edit.before),
      growth,
    );
    if (group.edits.length === 0) {
      for (const change of group.changes) result.push({ ...change, ...shiftSpan(change, growth) });
    } else {
      const originals = group.changes.map((change) => ({
        ...shiftSpan(change, -start),
        lines: change.original,
      }));
      const original = replaceSpans(review.lines.slice(start, end), originals);
      const now = { start: start + growth, end: end + grown };
      for (const change of resolve({ changes: group.changes, original, now })) result.push(change);
    }
    growth = grown;
  }
  return result;
}

/** Walks both sorted lists together. A change or an edit that reaches nothing is a group by itself. */
function groupsOf(
  changes: readonly Change[],
  edits: readonly Difference[],
  reaches: (edit: Difference, change: Change) => boolean,
): { changes: Change[]; edits: Difference[] }[] {
  const groups = [];
  let nextChange = 0;
  let nextEdit = 0;
  let group = { changes: [] as Change[], edits: [] as Difference[] };
  for (;;) {
    const [change, edit] = [changes[nextChange], edits[nextEdit]];
    const [lastChange, lastEdit] = [group.changes.at(-1), group.edits.at(-1)];
    const changeIsFirst =
      !edit || (change && (change.start - edit.before.start || change.end - edit.before.end) <= 0);
    const isEmpty = !lastChange && !lastEdit;
    if (change && (isEmpty ? changeIsFirst : lastEdit && reaches(lastEdit, change))) {
      group.changes.push(change);
      nextChange++;
    } else if (edit && (isEmpty || (lastChange && reaches(edit, lastChange)))) {
      group.edits.push(edit);
      nextEdit++;
    } else if (isEmpty) {
      return groups;
    } else {
      groups.push(group);
      group = { changes: [], edits: [] };
    }
  }
}
