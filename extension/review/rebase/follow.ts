// Carries a review's changes along as the file is edited, whoever edits it.
import { randomUUID } from "node:crypto";
import type { Difference } from "../../edits/differences.ts";
import { differences } from "../../edits/differences.ts";
import { dissect } from "./dissect.ts";
import { bringsBack, settleEdges } from "./edges.ts";
import type { Knot } from "./knots.ts";
import { carry } from "./knots.ts";
import { areEqual, endingOf, isTrivial, overlap, shifted, withoutEnding } from "../../edits/lines.ts";
import type { Change, FileChanges, Touch } from "../changes.ts";
import { comparable, EXISTS, lineageOf, linesOf, reverted } from "../changes.ts";
import { slidOutOfChanges } from "./slide.ts";

/** Changes that only so many blank or bracket lines keep apart are one to the reader. */
const MAX_TRIVIAL_GAP = 2;

export function afterAgentEdit(review: FileChanges, text: string | undefined, session: string): FileChanges {
  const lines = linesOf(text);
  const touches = (edit: Difference, change: Change) =>
    edit.before.start <= change.end && change.start <= edit.before.end;
  const changes = carry(review, differences(review.lines, lines), touches, (knot) => {
    const sessions = [...new Set([...knot.changes.flatMap((change) => change.sessions), session])];
    const touched = knot.changes.find((change) => change.touched)?.touched;
    const ancestors = lineageOf(knot.changes);
    return untangle(knot, lines, (side) => side).map((piece) => ({
      ...piece,
      ancestors,
      id: randomUUID(),
      sessions,
      touched,
    }));
  });
  return { lines, changes: joinNeighbours(changes, lines) };
}

/** Follows an edit by anyone else. What it changed outside the pending spans is theirs, and Reject keeps it. */
export function afterOthersEdit(
  review: FileChanges,
  text: string | undefined,
  touched: Touch,
): { review: FileChanges; undone: readonly Change[] } {
  const lines = linesOf(text);
  const isBaseline = areEqual(comparable(reverted(review, review.changes).lines), comparable(lines));
  // A file that others deleted or created is not the one that the agent worked on.
  if (isBaseline || lines.length === 0 || review.lines.length === 0)
    return { review: { lines, changes: [] }, undone: isBaseline ? review.changes : [] };

  // Without endings, or a last line would count as changed when lines are added after it.
  const versions = { before: review.lines.map(withoutEnding), after: lines.map(withoutEnding) };
  const found = differences(versions.before, versions.after);
  const edits = dissect(slidOutOfChanges(found, review.changes, versions.after), versions);
  const { remaining, undone } = settleEdges(review.changes, edits, versions, touched);
  const reaches = (edit: Difference, change: Change) =>
    overlap(edit.before, change) || bringsBack(edit, change, versions);
  const changes = carry({ lines: review.lines, changes: remaining }, edits, reaches, (knot) => {
    const [first] = knot.changes;
    if (!first) return [];
    const sessions = [...new Set(knot.changes.flatMap((change) => change.sessions))];
    const pieces = untangle(knot, lines, comparable).map((piece) => ({
      ...piece,
      id: randomUUID(),
      sessions,
      touched,
    }));
    if (pieces.length === 0) undone.push(...knot.changes);
    const ancestors = lineageOf(knot.changes);
    return joinNeighbours(pieces, lines).map((piece, index) => ({
      ...piece,
      id: index === 0 ? first.id : piece.id,
      ancestors,
    }));
  });
  return { review: { lines, changes: followLineEnds(changes, review.lines, lines) }, undone };
}

function untangle({ original, now }: Knot, lines: readonly string[], key: typeof comparable) {
  return differences(key(original), key(lines.slice(now.start, now.end))).map(({ before, after }) => ({
    ...shifted(after, now.start),
    original: original.slice(before.start, before.end),
  }));
}

function joinNeighbours(changes: readonly Change[], lines: readonly string[]): Change[] {
  const result: Change[] = [];
  for (const change of changes) {
    const last = result.at(-1);
    const gap = last && change.start - last.end <= MAX_TRIVIAL_GAP && lines.slice(last.end, change.start);
    if (!last || !gap || !gap.every(isTrivial)) {
      result.push(change);
      continue;
    }
    result[result.length - 1] = {
      id: randomUUID(),
      start: last.start,
      end: change.end,
      original: last.original.concat(gap, change.original),
      sessions: [...new Set([...last.sessions, ...change.sessions])],
      touched: last.touched ?? change.touched,
      ancestors: lineageOf([last, change]),
    };
  }
  return result;
}

/** When the user converts the file's line ends, Reject must not bring the old kind back. */
function followLineEnds(changes: Change[], before: readonly string[], after: readonly string[]): Change[] {
  const kindsIn = (lines: readonly string[]) => [...new Set(lines.slice(1).map(endingOf))].filter(Boolean);
  const [[old, anotherOld], [ending, another]] = [kindsIn(before), kindsIn(after)];
  if (!old || !ending || old === ending || anotherOld || another) return changes;
  const convert = (line: string) =>
    line === EXISTS || !endingOf(line) ? line : withoutEnding(line) + ending;
  return changes.map((change) => ({ ...change, original: change.original.map(convert) }));
}
