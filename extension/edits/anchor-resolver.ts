// Finds the lines that the model's anchors name in a file's current text. The model may have seen several versions of
// the file, and its anchors stay valid after their lines have moved, by its own edits or by someone else's.
import type { Difference } from "./differences.ts";
import { type FileText, tagOf } from "./file-text.ts";
import type { Anchors } from "./headers.ts";
import { indicesOf, isTrivial, lengthOf, overlap, shiftSpan, type Span, widenSpan } from "./lines.ts";
import { estimateLocation, type KnownVersion, relocate } from "./relocate.ts";

/** What the model saw of one version of a file. */
export interface FileView extends KnownVersion {
  readonly checksum: number;
  /** Set if the model's own edit made this version, out of the one whose checksum is `from`. */
  readonly edit?: { readonly from: number; readonly differences: readonly Difference[] };
  /** An edit of the running reply made this version. The model knows the lines that it wrote, but not their anchors. */
  readonly isFromThisReply?: boolean;
}

/** The lines that some anchors name, or why they name none. `near` are the lines to show the model in that case. */
export type AnchorLookup =
  | { readonly found: Span }
  | { readonly problem: "wrong-tag" | "unseen" | "changed" | "ambiguous"; readonly near: readonly Span[] };

/** How many lines away from its anchors an edit that was already made is looked for. */
const NEAR = 3;

export class AnchorResolver {
  readonly #newestFirst: readonly FileView[];
  readonly #file: FileText;
  /** The unbroken run of the model's own edits that led to the current text, latest first. */
  readonly #ownEdits: (readonly Difference[])[] = [];
  /** Maps the checksum of each version in that run to the number of edits that came after it. */
  readonly #editsSince = new Map<number, number>();
  /** Has a 1 for each line of the current text that the model has seen. */
  #seen: Uint8Array | undefined;

  constructor(views: readonly FileView[], file: FileText) {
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

  /** `version` is the checksum of the latest version that the model had seen when it wrote the anchors. */
  locate(anchors: Anchors, version: number | undefined): AnchorLookup {
    const from = this.#newestFirst.findIndex((view) => view.checksum === version && !view.isFromThisReply);
    const views = from < 0 ? [] : this.#newestFirst.slice(from);
    const [newest, ...older] = views.filter((view) => hasBothTags(view, anchors));
    if (!newest) return this.#locateInCurrentText(anchors, version);
    const near = () => [estimateLocation(newest, anchors, this.#file)];
    if (!showsAllOf(newest, anchors)) {
      const current = this.#locateInCurrentText(anchors, version);
      return "found" in current && this.follow(newest, anchors)?.start === anchors.start
        ? current
        : { problem: "unseen", near: near() };
    }
    const found = this.follow(newest, anchors);
    if (!found) return { problem: "changed", near: near() };

    // An older version may have had the same anchor on another line. The model may mean that line, unless it has
    // since been shown it under a new anchor.
    for (const view of older) {
      const other = this.follow(view, anchors);
      if (
        other &&
        other.start !== found.start &&
        !this.#isShownIn(views.slice(0, views.indexOf(view)), other.start)
      )
        return { problem: "ambiguous", near: [found, other] };
    }
    return { found };
  }

  /** Returns where a span of that view is in the current text, or undefined unless it is certain to be unchanged. */
  follow(view: FileView, span: Span): Span | undefined {
    return this.#editsSince.has(view.checksum)
      ? this.#shiftByOwnEdits(view, span)
      : relocate(view, span, this.#file);
  }

  /** Whether the model saw these lines in this very version, or in one that only its own edits changed. */
  hasSeen(span: Span): boolean {
    return !(this.#seen ??= this.#markSeen()).subarray(span.start, span.end).includes(0);
  }

  /** Whether the model saw the text of these lines, one after another, anywhere in any version. */
  hasSeenTextOf(span: Span): boolean {
    if (this.hasSeen(span)) return true;
    const hashes = indicesOf(span).map((index) => this.#file.hash(index));
    return this.#newestFirst.some((view) =>
      [...view.lines.keys()].some((at) =>
        hashes.every((hash, offset) => seenHash(view, at + offset) === hash),
      ),
    );
  }

  /** Whether the latest version that the model saw is the current one, and listed these lines with their numbers. */
  hasListing(span: Span): boolean {
    const [latest] = this.#newestFirst;
    return (
      latest?.checksum === this.#file.checksum &&
      indicesOf(span).every((index) => latest.lines.get(index)?.numbered)
    );
  }

  /** Whether one of the model's own edits put any of these lines here. */
  hasWritten(span: Span): boolean {
    return this.#writtenSpans().some((place) => overlap(place, span));
  }

  /** Looks near the start of each span for exactly these lines, put there by one of the model's own edits. */
  findOwnLines(lines: readonly string[], near: readonly Span[]): Span | undefined {
    const places = near
      .flatMap((span) =>
        indicesOf(widenSpan({ start: span.start, end: span.start + 1 }, NEAR, this.#file.lineCount)),
      )
      .map((start) => ({ start, end: start + lines.length }));
    const standsAt = ({ start }: Span) =>
      lines.every((line, offset) => line === this.#file.line(start + offset));
    return lines.every(isTrivial)
      ? undefined
      : places.find((place) => standsAt(place) && this.hasWritten(place));
  }

  hasShownAnchor(index: number, tag: string): boolean {
    return this.#newestFirst.some((view) => hasTag(seenHash(view, index), tag));
  }

  /** Checks anchors against the current text, for when no single view has them both, as if the model computed them. */
  #locateInCurrentText(anchors: Anchors, version: number | undefined): AnchorLookup {
    const span = { start: anchors.start, end: anchors.end };
    const tagsFit =
      hasTag(this.#file.hash(span.start), anchors.firstTag) &&
      hasTag(this.#file.hash(span.end - 1), anchors.lastTag);
    if (!tagsFit) return { problem: "wrong-tag", near: [span] };
    if (!this.hasSeen(span)) return { problem: "unseen", near: [span] };
    return version === this.#file.checksum ? { found: span } : { problem: "changed", near: [span] };
  }

  /** Moves a span through the model's own edits since that view. Returns undefined if one of them changed its lines. */
  #shiftByOwnEdits(view: FileView, span: Span): Span | undefined {
    let moved = span;
    for (let step = (this.#editsSince.get(view.checksum) ?? 0) - 1; step >= 0; step--) {
      let shift = 0;
      for (const { before, after } of this.#ownEdits[step] ?? []) {
        if (before.start >= moved.end) break;
        if (before.end > moved.start) return undefined;
        shift += lengthOf(after) - lengthOf(before);
      }
      moved = shiftSpan(moved, shift);
    }
    return { start: moved.start, end: moved.end };
  }

  /** Returns the spans that the model's own edits wrote, and that no later edit has changed. */
  #writtenSpans(): Span[] {
    return this.#newestFirst
      .filter(({ checksum }) => this.#editsSince.has(checksum))
      .flatMap((view) =>
        (view.edit?.differences ?? []).flatMap(({ after }) => this.#shiftByOwnEdits(view, after) ?? []),
      )
      .filter((place) => lengthOf(place) > 0);
  }

  #markSeen(): Uint8Array {
    const marks = new Uint8Array(this.#file.lineCount);
    for (const view of this.#newestFirst.filter(({ checksum }) => this.#editsSince.has(checksum))) {
      for (const [index, { seen }] of view.lines) {
        const now = seen && this.#shiftByOwnEdits(view, { start: index, end: index + 1 });
        if (now) marks[now.start] = 1;
      }
    }
    return marks;
  }

  /** Whether one of the views showed the line that is at `place` in the current text. */
  #isShownIn(views: readonly FileView[], place: number): boolean {
    const hash = this.#file.hash(place);
    const isThere = (view: FileView, index: number) =>
      seenHash(view, index) === hash && this.follow(view, { start: index, end: index + 1 })?.start === place;
    return views.some((view) => [...view.lines.keys()].some((index) => isThere(view, index)));
  }
}

function seenHash(view: FileView, index: number): number | undefined {
  const line = view.lines.get(index);
  return line?.seen ? line.hash : undefined;
}

function hasTag(hash: number | undefined, tag: string): boolean {
  return hash !== undefined && tagOf(hash) === tag;
}

function hasBothTags(view: FileView, { start, end, firstTag, lastTag }: Anchors): boolean {
  return hasTag(seenHash(view, start), firstTag) && hasTag(seenHash(view, end - 1), lastTag);
}

function showsAllOf(view: FileView, span: Span): boolean {
  return indicesOf(span).every((index) => seenHash(view, index) !== undefined);
}
