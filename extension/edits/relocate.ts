// Finds lines again in a file that others have changed. The proof rests on landmarks: lines that occur
// exactly once in both versions, and the two ends of the file. Lines are compared by their scoped prints, so a line
// is never taken for its twin in another declaration.
import type { FileText } from "./file-text.ts";
import type { Span } from "./lines.ts";
import { indicesOf, shifted } from "./lines.ts";
import type { KnownLine } from "./shown.ts";

/** What is known of an earlier version of a file. */
export interface Sighting {
  readonly lineCount: number;
  readonly lines: ReadonlyMap<number, KnownLine>;
}

interface Landmark {
  /** In the earlier version. */
  readonly index: number;
  readonly shift: number;
}

/** Where `span` is now, if it reads the same and there is no doubt. */
export function relocate(old: Sighting, span: Span, file: FileText): Span | undefined {
  const readsTheSame = (lines: Span, shift: number) => {
    for (let index = lines.start; index < lines.end; index++) {
      const scoped = old.lines.get(index)?.scoped;
      if (scoped === undefined || scoped !== file.scopedPrint(index + shift)) return false;
    }
    return true;
  };
  const above = landmarkAbove(old, span, file);
  const below = landmarkBelow(old, span, file);

  const [own, another] = indicesOf(span).flatMap((index) => landmarkAt(old, index, file) ?? []);
  if (own) {
    // One line alone may have been deleted here and typed anew elsewhere: it takes a second witness.
    const witnessed = another !== undefined || own.shift === above.shift || own.shift === below.shift;
    return witnessed && readsTheSame(span, own.shift) ? shifted(span, own.shift) : undefined;
  }

  // Lines such as `}` must hang on a landmark by unchanged lines, with no look-alike come or gone nearby.
  const shifts = new Set<number>();
  if (readsTheSame({ start: above.index + 1, end: span.end }, above.shift)) shifts.add(above.shift);
  if (readsTheSame({ start: span.start, end: below.index }, below.shift)) shifts.add(below.shift);
  const [shift, rival] = shifts;
  if (shift === undefined || rival !== undefined) return undefined;

  const gapThen = { start: above.index + 1, end: below.index };
  const gapNow = { start: above.index + above.shift + 1, end: below.index + below.shift };
  const prints = indicesOf(span).map((index) => old.lines.get(index)?.print);
  const copies = (gap: Span, printAt: (index: number) => number | undefined) =>
    indicesOf(gap).filter((at) => prints.every((print, offset) => printAt(at + offset) === print)).length;
  const then = copies(gapThen, (index) => old.lines.get(index)?.print);
  return then === copies(gapNow, (index) => file.print(index)) ? shifted(span, shift) : undefined;
}

/** Roughly what has become of `span`: good enough to show, not to edit. */
export function whereabouts(old: Sighting, span: Span, file: FileText): Span {
  const above = landmarkAbove(old, span, file);
  const below = landmarkBelow(old, span, file);
  const fromAbove = above.index < 0 && span.start > below.index - span.end ? below : above;
  const start = Math.max(0, span.start + fromAbove.shift);
  const reachesBelow = below.index < old.lineCount || old.lines.has(old.lineCount - 1);
  return { start, end: Math.max(start + 1, span.end + (reachesBelow ? below : fromAbove).shift) };
}

function landmarkAt(old: Sighting, index: number, file: FileText): Landmark | undefined {
  const line = old.lines.get(index);
  const place = line?.unique && line.scoped !== undefined ? file.onlyPlaceOf(line.scoped) : undefined;
  return place === undefined ? undefined : { index, shift: place - index };
}

function landmarkAbove(old: Sighting, span: Span, file: FileText): Landmark {
  return nextLandmark(old, span.start - 1, -1, file) ?? { index: -1, shift: 0 };
}

function landmarkBelow(old: Sighting, span: Span, file: FileText): Landmark {
  const endOfFile = { index: old.lineCount, shift: file.lineCount - old.lineCount };
  return nextLandmark(old, span.end, 1, file) ?? endOfFile;
}

function nextLandmark(old: Sighting, from: number, step: number, file: FileText): Landmark | undefined {
  for (let index = from; old.lines.has(index); index += step) {
    const landmark = landmarkAt(old, index, file);
    if (landmark) return landmark;
  }
  return undefined;
}
