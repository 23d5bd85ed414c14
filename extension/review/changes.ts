// The model of review: a file's lines, and the spans of them that the agent wrote with what they replaced.
// Reject and Undo both put originals back.
import type { Span } from "../edits/lines.ts";
import {
  keepApart,
  lengthOf,
  shifted,
  spliced,
  splitLines,
  usualEnding,
  withoutEnding,
} from "../edits/lines.ts";

export interface Change extends Span {
  /** Lasts as long as the change is the one that the user was shown, but for their own typing. */
  readonly id: string;
  readonly original: readonly string[];
  readonly sessions: readonly string[];
  /** How someone else's text got into it, if it did. */
  readonly touched?: Touch;
  /** The ids of the changes that it grew from. They are not stored. */
  readonly ancestors?: readonly string[];
}

export type Touch = "typed" | "on-disk";

export interface FileChanges {
  /** As `linesOf` gives them. */
  readonly lines: readonly string[];
  /** In order, and never overlapping. */
  readonly changes: readonly Change[];
}

/** A line 0 that stands for the file itself. Creating or deleting a file is then a change like any other. */
export const EXISTS = "\0\n";

export function linesOf(text: string | undefined): string[] {
  return text === undefined ? [] : [EXISTS].concat(splitLines(text));
}

export function textOf(lines: readonly string[]): string | undefined {
  return lines.length === 0 ? undefined : lines.slice(1).join("");
}

export function unchanged(text: string | undefined): FileChanges {
  return { lines: linesOf(text), changes: [] };
}

/** A change in the numbering of the file's own lines. */
export function visiblePart({ start, end, original }: Change): Span & { removed: string[] } {
  const removed = original.filter((line) => line !== EXISTS).map(withoutEnding);
  return { start: Math.max(0, start - 1), end: Math.max(0, end - 1), removed };
}

export function creates({ start, original }: Change): boolean {
  return start === 0 && original.length === 0;
}

/** The review after the chosen changes are taken back. */
export function reverted({ lines, changes }: FileChanges, chosen: readonly Change[]): FileChanges {
  const replacements: (Span & { lines: readonly string[] })[] = [];
  const kept: Change[] = [];
  let growth = 0;
  for (const change of changes) {
    if (chosen.includes(change)) {
      replacements.push({ ...change, lines: change.original });
      growth += change.original.length - lengthOf(change);
    } else {
      kept.push({ ...change, ...shifted(change, growth) });
    }
  }
  const left = keepApart(spliced(lines, replacements), usualEnding(lines.slice(1)));
  if (left.length === 0 || left[0] === EXISTS) return { lines: left, changes: kept };
  // A created file stays for the lines that the user added to it.
  return {
    lines: [EXISTS].concat(left),
    changes: kept.map((change) => ({ ...change, ...shifted(change, 1) })),
  };
}

/** The ids of these changes, and of those that they grew from. */
export function lineageOf(changes: readonly Change[]): string[] {
  return [...new Set(changes.flatMap(({ id, ancestors = [] }) => [id, ...ancestors]))];
}

/** Whether only its place is left of a change. */
export function isEmpty(change: Change): boolean {
  return lengthOf(change) === 0 && change.original.length === 0;
}

/** The file's text without any pending change. */
export function baselineOf(review: FileChanges): string | undefined {
  return textOf(reverted(review, review.changes).lines);
}

/** The editor, and git, may hand back the same lines with other endings. */
export function comparable(lines: readonly string[]): readonly string[] {
  return lines.map((line) =>
    line.endsWith("\r\n") || line.endsWith("\r") ? `${withoutEnding(line)}\n` : line,
  );
}
