// Finds lines again after someone other than the model has changed the file. It goes by landmarks: lines that occur
// exactly once in both versions, and the two ends of the file. Lines are compared by their scoped hashes, so a line is
// never mistaken for an equal one in another declaration.
import type { FileText } from "./file-text.ts";
import { indicesOf, shiftSpan, type Span } from "./lines.ts";
import type { KnownLine } from "./shown-lines.ts";

/** The lines that are known of an earlier version of a file, by their index in that version. */
export interface KnownVersion {
  readonly lineCount: number;
  readonly lines: ReadonlyMap<number, KnownLine>;
}

interface Landmark {
  /** The line's index in the earlier version. Adding `shift` gives its index in the current text. */
  readonly index: number;
  readonly shift: number;
}

/** Returns where `span` is in the current text, or undefined if its lines have changed or their position is uncertain. */
export function relocate(old: KnownVersion, span: Span, file: FileText): Span | undefined {
  const readsTheSame = (lines: Span, shift: number) => {
    for (let index = lines.start; index < lines.end; index++) {
      const scoped = old.lines.get(index)?.scoped;
      if (scoped === undefined || scoped !== file.scopedHash(index + shift)) return false;
    }
    return true;
  };
  const above = landmarkAbove(old, span, file);
  const below = landmarkBelow(old, span, file);

  const [own, another] = indicesOf(span).flatMap((index) => landmarkAt(old, index, file) ?? []);
  if (own) {
    // A single line may have been deleted here and typed again elsewhere, so a second landmark has to agree.
    const isConfirmed = another !== undefined || own.shift === above.shift || own.shift === below.shift;
    return isConfirmed && readsTheSame(span, own.shift) ? shiftSpan(span, own.shift) : undefined;
  }

  // The span has no landmark of its own, as with a lone `}`. Unchanged lines must connect it to the landmark above or
  // below, and the number of its copies between those two must not have changed.
  const shifts = new Set<number>();
  if (readsTheSame({ start: above.index + 1, end: span.end }, above.shift)) shifts.add(above.shift);
  if (readsTheSame({ start: span.start, end: below.index }, below.shift)) shifts.add(below.shift);
  const [shift, rival] = shifts;
  if (shift === undefined || rival !== undefined) return undefined;

  const gapThen = { start: above.index + 1, end: below.index };
  const gapNow = { start: above.index + above.shift + 1, end: below.index + below.shift };
  const hashes = indicesOf(span).map((index) => old.lines.get(index)?.hash);
  const copies = (gap: Span, hashAt: (index: number) => number | undefined) =>
    indicesOf(gap).filter((at) => hashes.every((hash, offset) => hashAt(at + offset) === hash)).length;
  const then = copies(gapThen, (index) => old.lines.get(index)?.hash);
  return then === copies(gapNow, (index) => file.hash(index)) ? shiftSpan(span, shift) : undefined;
}

/** Guesses where `span` is in the current text. The guess is good enough for showing lines, but not for editing them. */
export function estimateLocation(old: KnownVersion, span: Span, file: FileText): Span {
  const above = landmarkAbove(old, span, file);
  const below = landmarkBelow(old, span, file);
  const fromAbove = above.index < 0 && span.start > below.index - span.end ? below : above;
  const start = Math.max(0, span.start + fromAbove.shift);
  const reachesBelow = below.index < old.lineCount || old.lines.has(old.lineCount - 1);
  return { start, end: Math.max(start + 1, span.end + (reachesBelow ? below : fromAbove).shift) };
}

function landmarkAt(old: KnownVersion, index: number, file: FileText): Landmark | undefined {
  const line = old.lines.get(index);
  const place = line?.unique && line.scoped !== undefined ? file.uniqueLineWith(line.scoped) : undefined;
  return place === undefined ? undefined : { index, shift: place - index };
}

function landmarkAbove(old: KnownVersion, span: Span, file: FileText): Landmark {
  return nextLandmark(old, span.start - 1, -1, file) ?? { index: -1, shift: 0 };
}

function landmarkBelow(old: KnownVersion, span: Span, file: FileText): Landmark {
  const endOfFile = { index: old.lineCount, shift: file.lineCount - old.lineCount };
  return nextLandmark(old, span.end, 1, file) ?? endOfFile;
}

function nextLandmark(old: KnownVersion, from: number, step: number, file: FileText): Landmark | undefined {
  for (let index = from; old.lines.has(index); index += step) {
    const landmark = landmarkAt(old, index, file);
    if (landmark) return landmark;
  }
  return undefined;
}
