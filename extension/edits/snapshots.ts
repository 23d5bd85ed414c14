// What the model knows of each file. The rule for what counts as seen is here, and nowhere else: a line is seen
// if it was in the model's context when the model began its reply.
import type { FileText } from "./file-text.ts";
import type { EditPart, HeldEdit } from "./held.ts";
import type { View } from "./anchor-resolver.ts";
import { AnchorResolver } from "./anchor-resolver.ts";
import type { Shown } from "./shown.ts";
import { knownLines } from "./shown.ts";

/** Where the last read stopped. */
export interface Bookmark {
  readonly path: string;
  readonly view: View;
  readonly next: number;
  readonly raw: boolean;
}

/** A tool's result, an attachment or a note. */
interface Message {
  readonly shown?: readonly Shown[];
  readonly held?: HeldEdit;
}

export class Snapshots {
  /** Oldest first. No list or view ever changes, so a copy of the map is a copy of them all. */
  #views = new Map<string, readonly View[]>();
  #held = new Map<string, HeldEdit>();
  #latestHeld: HeldEdit | undefined;
  #bookmark: Bookmark | undefined;
  /** Only in the copy that serves one reply: the files whose edit that reply has had held. */
  #heldInReply: Set<string> | undefined;

  get bookmark(): Bookmark | undefined {
    return this.#bookmark;
  }

  /**
   * The copy that a reply's calls go by. The model wrote them all before it read any of their results, so the
   * copy learns from those only what the model itself changed.
   */
  forReply(): Snapshots {
    const copy = new Snapshots();
    copy.#views = new Map(this.#views);
    copy.#held = new Map(this.#held);
    copy.#latestHeld = this.#latestHeld;
    copy.#bookmark = this.#bookmark;
    copy.#heldInReply = new Set();
    return copy;
  }

  record({ shown = [], held }: Message): void {
    for (const lines of shown) this.#recordLines(lines);
    if (!held) return;
    this.#held.set(held.path, (this.#latestHeld = held));
    this.#heldInReply?.add(held.path);
  }

  /** What the model remembers of a file, held against the file as it now is. */
  recall(path: string, file: FileText): AnchorResolver {
    return new AnchorResolver(this.#views.get(path) ?? [], file);
  }

  /** The files of which the model has seen something. */
  paths(): string[] {
    return [...this.#views.keys()];
  }

  /** The checksum of the latest version of a file that the model has been shown. */
  versionOf(path: string): number | undefined {
    return this.#views.get(path)?.findLast(({ isUnread }) => !isUnread)?.checksum;
  }

  /** What `@again` stands for in an edit of this file. */
  heldFor(path: string): EditPart[] {
    const parts = this.#held.get(path)?.parts ?? [];
    if (parts.length > 0 || !this.#latestHeld?.isMisplaced) return parts;
    // Whatever was doubted, it was not doubted of this file.
    return this.#latestHeld.parts.map((part) => ({ ...part, doubted: undefined }));
  }

  /** Whether an earlier call of this very reply had its edit of the file held. */
  wasHeldInReply(path: string): boolean {
    return this.#heldInReply?.has(path) ?? false;
  }

  #recordLines(shown: Shown): void {
    const { path, checksum, lineCount, edit, movedFrom, read } = shown;
    const views = this.#views.get(movedFrom ?? path) ?? [];
    if (movedFrom) {
      this.#views.delete(movedFrom);
      if (views.length > 0) this.#views.set(path, views);
      return;
    }

    const isUnread = this.#heldInReply !== undefined;
    const same = views.at(-1)?.checksum === checksum ? views.at(-1) : undefined;
    const lines = new Map(same?.lines);
    for (const [index, line] of knownLines(shown))
      if (line.numbered || !lines.get(index)?.seen) lines.set(index, line);
    const view = { checksum, lineCount, edit, isUnread, ...same, lines };
    if (edit || !isUnread) this.#views.set(path, [...views.slice(0, same ? -1 : undefined), view]);
    if (read) this.#bookmark = { path, view, ...read };
  }
}
