// The data of a review: a file's lines, the spans of them that the agent wrote, and what each span replaced.
// Reject and Undo both work by putting the replaced lines back.
import {
  lengthOf,
  replaceSpans,
  separateLines,
  shiftSpan,
  type Span,
  splitLines,
  usualEnding,
  withoutEnding,
} from "../edits/lines.ts";

/** One pending change. Its span is in `FileChanges.lines`, and is empty if the agent only removed lines. */
export interface Change extends Span {
  /** Stays the same when the user types in the change. It is new whenever the agent edits the change again. */
  readonly id: string;
  /** The lines that Reject puts back. */
  readonly original: readonly string[];
  readonly sessions: readonly string[];
  /** Is set if someone other than the agent has edited inside the change, so that Reject would lose their edit. */
  readonly touched?: EditSource;
  /** The ids of the earlier changes that were merged or split into this one. They are not stored. */
  readonly ancestors?: readonly string[];
}

/** Whether an edit was made in a buffer, or on disk by some program, which may be git. */
export type EditSource = "typed" | "on-disk";

export interface FileChanges {
  /** The file's current lines, after a first line `EXISTS`. There are none if the file does not exist. */
  readonly lines: readonly string[];
  /** They are in order, and never overlap. */
  readonly changes: readonly Change[];
}

/** An extra line 0 that stands for the file itself, so that creating or deleting a file is a change like any other. */
export const EXISTS = "\0\n";

export function linesOf(text: string | undefined): string[] {
  return text === undefined ? [] : [EXISTS].concat(splitLines(text));
}

export function textOf(lines: readonly string[]): string | undefined {
  return lines.length === 0 ? undefined : lines.slice(1).join("");
}

export function withNoChanges(text: string | undefined): FileChanges {
  return { lines: linesOf(text), changes: [] };
}

/** Returns a change as the user sees it: without the `EXISTS` line, and so with lines counted from 0 in the file. */
export function visiblePart({ start, end, original }: Change): Span & { removed: string[] } {
  const removed = original.filter((line) => line !== EXISTS).map(withoutEnding);
  return { start: Math.max(0, start - 1), end: Math.max(0, end - 1), removed };
}

/** Whether the change is the one that created the file. */
export function creates({ start, original }: Change): boolean {
  return start === 0 && original.length === 0;
}

/** Returns the lines and the remaining changes after the chosen changes are reverted. */
export function reverted({ lines, changes }: FileChanges, chosen: readonly Change[]): FileChanges {
  const replacements: (Span & { lines: readonly string[] })[] = [];
  const kept: Change[] = [];
  let growth = 0;
  for (const change of changes) {
    if (chosen.includes(change)) {
      replacements.push({ ...change, lines: change.original });
      growth += change.original.length - lengthOf(change);
    } else {
      kept.push({ ...change, ...shiftSpan(change, growth) });
    }
  }
  const left = separateLines(replaceSpans(lines, replacements), usualEnding(lines.slice(1)));
  if (left.length === 0 || left[0] === EXISTS) return { lines: left, changes: kept };
  // The creation of the file was reverted, but the user has added lines to it, so it still exists.
  return {
    lines: [EXISTS].concat(left),
    changes: kept.map((change) => ({ ...change, ...shiftSpan(change, 1) })),
  };
}

export function idsWithAncestors(changes: readonly Change[]): string[] {
  return [...new Set(changes.flatMap(({ id, ancestors = [] }) => [id, ...ancestors]))];
}

/** Whether a change neither adds nor removes lines. `trimChanges` leaves such changes to mark a position. */
export function isEmpty(change: Change): boolean {
  return lengthOf(change) === 0 && change.original.length === 0;
}

/** Returns the file's text without any pending change. */
export function baselineOf(review: FileChanges): string | undefined {
  return textOf(reverted(review, review.changes).lines);
}

/** For comparing lines, since the editor and git may hand back the same lines with other endings. */
export function withUnixEndings(lines: readonly string[]): readonly string[] {
  return lines.map((line) =>
    line.endsWith("\r\n") || line.endsWith("\r") ? `${withoutEnding(line)}\n` : line,
  );
}
