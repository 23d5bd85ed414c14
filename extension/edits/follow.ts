// Carries a review's changes along as the file is edited, whoever edits it.
import { randomUUID } from "node:crypto";
import type { Difference } from "./differences.ts";
import { differences } from "./differences.ts";
import type { Knot } from "./knots.ts";
import { carry } from "./knots.ts";
import { endingOf, indicesOf, lengthOf, shifted, withoutEnding } from "./lines.ts";
import type { Change, Review, Touch } from "./review.ts";
import { areEqual, comparable, EXISTS, isEmpty, lineageOf, linesOf, reverted } from "./review.ts";
import { slidOutOfChanges } from "./slide.ts";

/** Changes that only so many blank or bracket lines keep apart are one to the reader. */
const MAX_TRIVIAL_GAP = 2;

export function afterAgentEdit(review: Review, text: string | undefined, session: string): Review {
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

/**
 * Follows an edit by anyone else. What it changed outside the pending spans is theirs, and Reject keeps it.
 * Of a change that they cut out with its surroundings, an empty one is left to mark the place.
 */
export function afterOthersEdit(
  review: Review,
  text: string | undefined,
  touched: Touch,
): { review: Review; undone: readonly Change[] } {
  const lines = linesOf(text);
  const isBaseline = areEqual(comparable(reverted(review, review.changes).lines), comparable(lines));
  // A file that others deleted or created is not the one that the agent worked on.
  if (isBaseline || lines.length === 0 || review.lines.length === 0)
    return { review: { lines, changes: [] }, undone: isBaseline ? review.changes : [] };

  // Without endings, or a last line would count as changed when lines are added after it.
  const bare = lines.map(withoutEnding);
  const found = differences(review.lines.map(withoutEnding), bare);
  const edits = slidOutOfChanges(found, review.changes, bare).flatMap(lineByLine);
  const remaining = withoutRestoredOriginals(review.changes, edits, bare);
  const undone = review.changes.filter((_, index) => !remaining[index]);
  const rest = { lines: review.lines, changes: remaining.filter((change) => change !== undefined) };
  const reaches = (edit: Difference, change: Change) =>
    (edit.before.start < change.end && change.start < edit.before.end) || bringsBack(edit, change, lines);
  const changes = carry(rest, edits, reaches, (knot) => {
    const [first] = knot.changes;
    if (!first) return [];
    if (isCutOut(knot, lines))
      return [{ ...first, start: knot.now.start, end: knot.now.start, original: [], touched }];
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

function isTrivial(line: string): boolean {
  return !/[^\s()[\]{};,]/.test(line);
}

/** Whether changes were deleted along with other lines. Reject would double those if they are pasted elsewhere. */
function isCutOut({ changes, original, now }: Knot, lines: readonly string[]): boolean {
  const ownLines = changes.reduce((sum, change) => sum + change.original.length, 0);
  return original.length > ownLines && lines.slice(now.start, now.end).every((line) => !line.trim());
}

/** Each change, less its original if a longer insertion at its edge holds that. Nothing for one that this ends. */
function withoutRestoredOriginals(
  changes: readonly Change[],
  edits: readonly Difference[],
  bare: readonly string[],
): (Change | undefined)[] {
  const insertions = new Map(
    edits.filter(({ before }) => lengthOf(before) === 0).map(({ before, after }) => [before.start, after]),
  );
  const asText = (part: readonly string[]) => `\n${part.join("\n")}\n`;
  return changes.map((change) => {
    const isRestored = [insertions.get(change.start), insertions.get(change.end)].some(
      (span) =>
        span &&
        lengthOf(span) > change.original.length &&
        asText(bare.slice(span.start, span.end)).includes(asText(change.original.map(withoutEnding))),
    );
    // Any pasted block may hold a blank line or a bracket.
    if (!isRestored || change.original.every(isTrivial)) return change;
    const rest = { ...change, original: [] };
    return isEmpty(rest) ? undefined : rest;
  });
}

/** Whether an insertion at the edge of a change consists of lines that the change removed there. */
function bringsBack({ before, after }: Difference, change: Change, lines: readonly string[]): boolean {
  if (lengthOf(before) > 0 || (before.start !== change.start && before.start !== change.end)) return false;
  const inserted = comparable(lines.slice(after.start, after.end));
  const original = comparable(change.original);
  return (
    (before.start === change.start && areEqual(inserted, original.slice(0, inserted.length))) ||
    (before.start === change.end && areEqual(inserted, original.slice(-inserted.length)))
  );
}

/** Lines changed in place are told apart, so that those next to a change do not become part of it. */
function lineByLine(edit: Difference): Difference[] {
  if (lengthOf(edit.before) !== lengthOf(edit.after)) return [edit];
  return indicesOf(edit.before).map((index) => {
    const before = { start: index, end: index + 1 };
    return { before, after: shifted(before, edit.after.start - edit.before.start) };
  });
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
