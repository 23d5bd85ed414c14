import type { Difference } from "./differences.ts";
import type { FileText } from "./file-text.ts";
import { tagOf } from "./file-text.ts";
import type { Anchors } from "./headers.ts";
import type { Span } from "./lines.ts";
import { indicesOf, isTrivial, lengthOf, overlap, shifted, widened } from "./lines.ts";
import type { Sighting } from "./relocate.ts";
import { relocate, whereabouts } from "./relocate.ts";

/** The lines of one version of a file that the model saw, in that version's numbering. */
export interface View extends Sighting {
  readonly checksum: number;
  readonly edit?: { readonly from: number; readonly differences: readonly Difference[] };
  /** An edit of the running reply made it. The model knows the lines that it wrote, but not yet their anchors. */
  readonly isUnread?: boolean;
}

export type Location =
  | { readonly found: Span }
  | { readonly problem: "wrong-tag" | "unseen" | "changed" | "ambiguous"; readonly near: readonly Span[] };

/** In lines. */
const NEAR = 3;

/** Answers what the model's anchors mean in the file as it now is. */
export class AnchorResolver {
  readonly #newestFirst: readonly View[];
  readonly #file: FileText;
  /** The model's own edits that led to this version with nothing in between, latest first. */
  readonly #ownEdits: (readonly Difference[])[] = [];
  /** For the checksum of each version along the way, how many of those edits came after it. */
  readonly #editsSince = new Map<number, number>();
  #seen: Uint8Array | undefined;

  constructor(views: readonly View[], file: FileText) {
    this.#newestFirst = views.toReversed();
    this.#file = file;
    let checksum = file.checksum;
    this.#editsSince.set(checksum, 0);
    for (const view of this.#newestFirst) {
      if (view.checksum !== checksum || !view.edit) continue;
      checksum = view.edit.from;
      this.#ownEdits.push(view.edit.differences);
      if (!this.#editsSince.has(checksum)) this.#editsSince.set(checksum, this.#ownEdits.length);
    }
  }

  /** Whether the model has seen nothing of the file, in any version. */
  get isEmpty(): boolean {
    return this.#newestFirst.length === 0;
  }

  /** Whether only the model's own edits have changed the file since it had this checksum. */
  isUnchangedSince(version: number): boolean {
    return this.#editsSince.has(version);
  }

  /** `version` is the latest that the model had seen when it wrote the anchors. They cannot be from a later one. */
  locate(anchors: Anchors, version: number | undefined): Location {
    const from = this.#newestFirst.findIndex((view) => view.checksum === version && !view.isUnread);
    const views = from < 0 ? [] : this.#newestFirst.slice(from);
    const [newest, ...older] = views.filter((view) => shows(view, anchors));
    if (!newest) return this.#locateInPlace(anchors, version);
    const near = () => [whereabouts(newest, anchors, this.#file)];
    if (!showsAllOf(newest, anchors)) {
      const inPlace = this.#locateInPlace(anchors, version);
      return "found" in inPlace && this.follow(newest, anchors)?.start === anchors.start
        ? inPlace
        : { problem: "unseen", near: near() };
    }
    const found = this.follow(newest, anchors);
    if (!found) return { problem: "changed", near: near() };

    // An older anchor with the same spelling may be the one meant, unless its line was shown again since.
    for (const view of older) {
      const rival = this.follow(view, anchors);
      if (
        rival &&
        rival.start !== found.start &&
        !this.#isShownIn(views.slice(0, views.indexOf(view)), rival.start)
      )
        return { problem: "ambiguous", near: [found, rival] };
    }
    return { found };
  }

  /** Where a span of that view is now, if it provably reads the same. */
  follow(view: View, span: Span): Span | undefined {
    return this.#editsSince.has(view.checksum) ? this.#carry(view, span) : relocate(view, span, this.#file);
  }

  /** Whether the model saw these lines in this very version, or in one that only its own edits changed. */
  hasSeen(span: Span): boolean {
    return !(this.#seen ??= this.#markSeen()).subarray(span.start, span.end).includes(0);
  }

  /** Whether the model saw these lines in a row, in whatever version and place. */
  hasSeenTextOf(span: Span): boolean {
    if (this.hasSeen(span)) return true;
    const prints = indicesOf(span).map((index) => this.#file.print(index));
    return this.#newestFirst.some((view) =>
      [...view.lines.keys()].some((at) =>
        prints.every((print, offset) => seenPrint(view, at + offset) === print),
      ),
    );
  }

  /** Whether the latest that the model saw of the file has these very lines, under these numbers. */
  hasListing(span: Span): boolean {
    const [latest] = this.#newestFirst;
    return (
      latest?.checksum === this.#file.checksum &&
      indicesOf(span).every((index) => latest.lines.get(index)?.numbered)
    );
  }

  /** Whether one of the model's own edits put any of these lines here. */
  hasWritten(span: Span): boolean {
    return this.#ownPlaces().some((place) => overlap(place, span));
  }

  /** Where the model's own edits have put these very lines, if that is near one of the spans. */
  placeOfOwnLines(lines: readonly string[], near: readonly Span[]): Span | undefined {
    const places = near
      .flatMap((span) =>
        indicesOf(widened({ start: span.start, end: span.start + 1 }, NEAR, this.#file.lineCount)),
      )
      .map((start) => ({ start, end: start + lines.length }));
    const standsAt = ({ start }: Span) =>
      lines.every((line, offset) => line === this.#file.line(start + offset));
    return lines.every(isTrivial)
      ? undefined
      : places.find((place) => standsAt(place) && this.hasWritten(place));
  }

  hasShownAnchor(index: number, tag: string): boolean {
    return this.#newestFirst.some((view) => hasTag(seenPrint(view, index), tag));
  }

  /** The two ends may come from different results, or be numbers that the model worked out. */
  #locateInPlace(anchors: Anchors, version: number | undefined): Location {
    const span = { start: anchors.start, end: anchors.end };
    const tagsFit =
      hasTag(this.#file.print(span.start), anchors.firstTag) &&
      hasTag(this.#file.print(span.end - 1), anchors.lastTag);
    if (!tagsFit) return { problem: "wrong-tag", near: [span] };
    if (!this.hasSeen(span)) return { problem: "unseen", near: [span] };
    return version === this.#file.checksum ? { found: span } : { problem: "changed", near: [span] };
  }

  #carry(view: View, span: Span): Span | undefined {
    let carried = span;
    for (let step = (this.#editsSince.get(view.checksum) ?? 0) - 1; step >= 0; step--) {
      let shift = 0;
      for (const { before, after } of this.#ownEdits[step] ?? []) {
        if (before.start >= carried.end) break;
        if (before.end > carried.start) return undefined;
        shift += lengthOf(after) - lengthOf(before);
      }
      carried = shifted(carried, shift);
    }
    return shifted(carried, 0);
  }

  /** The lines of the model's own edits that still stand as it wrote them. */
  #ownPlaces(): Span[] {
    return this.#newestFirst
      .filter(({ checksum }) => this.#editsSince.has(checksum))
      .flatMap((view) =>
        (view.edit?.differences ?? []).flatMap(({ after }) => this.#carry(view, after) ?? []),
      )
      .filter((place) => lengthOf(place) > 0);
  }

  #markSeen(): Uint8Array {
    const marks = new Uint8Array(this.#file.lineCount);
    for (const view of this.#newestFirst.filter(({ checksum }) => this.#editsSince.has(checksum))) {
      for (const [index, { seen }] of view.lines) {
        const now = seen && this.#carry(view, { start: index, end: index + 1 });
        if (now) marks[now.start] = 1;
      }
    }
    return marks;
  }

  #isShownIn(views: readonly View[], place: number): boolean {
    const print = this.#file.print(place);
    const isThere = (view: View, index: number) =>
      seenPrint(view, index) === print &&
      this.follow(view, { start: index, end: index + 1 })?.start === place;
    return views.some((view) => [...view.lines.keys()].some((index) => isThere(view, index)));
  }
}

function seenPrint(view: View, index: number): number | undefined {
  const line = view.lines.get(index);
  return line?.seen ? line.print : undefined;
}

function hasTag(print: number | undefined, tag: string): boolean {
  return print !== undefined && tagOf(print) === tag;
}

function shows(view: View, { start, end, firstTag, lastTag }: Anchors): boolean {
  return hasTag(seenPrint(view, start), firstTag) && hasTag(seenPrint(view, end - 1), lastTag);
}

function showsAllOf(view: View, span: Span): boolean {
  return indicesOf(span).every((index) => seenPrint(view, index) !== undefined);
}
