// Tracks what the model has seen of each file, and its held edits, from the records in the messages of its context.
// The rule for what counts as seen is only here: a line is seen if it was in the context when the model began its reply.
import { AnchorResolver, type FileView } from "./anchor-resolver.ts";
import type { FileText } from "./file-text.ts";
import type { EditPart, HeldEdit } from "./held-edit.ts";
import { knownLines, type ShownLines } from "./shown-lines.ts";

/** Where the last read stopped, which is where the `more` tool continues. */
export interface ReadPosition {
  readonly path: string;
  readonly view: FileView;
  readonly next: number;
  readonly raw: boolean;
}

/** The records that a tool's result, an attachment or a note carries. */
interface MessageRecords {
  readonly shown?: readonly ShownLines[];
  readonly held?: HeldEdit;
}

export class SeenFiles {
  /** Each file's views, oldest first. The lists and views are immutable, so a shallow copy of the map is enough. */
  #views = new Map<string, readonly FileView[]>();
  #held = new Map<string, HeldEdit>();
  #latestHeld: HeldEdit | undefined;
  #lastRead: ReadPosition | undefined;
  /** The files for which the running reply had an edit held. It is set only in a copy made by `forReply`. */
  #heldInReply: Set<string> | undefined;

  get lastRead(): ReadPosition | undefined {
    return this.#lastRead;
  }

  /**
   * Returns a copy for checking the calls of one reply. The model wrote all of them before it read any of their
   * results, so the copy takes from those results only the model's own edits, and not the lines that they show.
   */
  forReply(): SeenFiles {
    const copy = new SeenFiles();
    copy.#views = new Map(this.#views);
    copy.#held = new Map(this.#held);
    copy.#latestHeld = this.#latestHeld;
    copy.#lastRead = this.#lastRead;
    copy.#heldInReply = new Set();
    return copy;
  }

  record({ shown = [], held }: MessageRecords): void {
    for (const lines of shown) this.#recordLines(lines);
    if (!held) return;
    this.#held.set(held.path, (this.#latestHeld = held));
    this.#heldInReply?.add(held.path);
  }

  /** Returns a resolver that compares what the model has seen of a file with its current text. */
  resolverFor(path: string, file: FileText): AnchorResolver {
    return new AnchorResolver(this.#views.get(path) ?? [], file);
  }

  /** The files of which the model has seen something. */
  paths(): string[] {
    return [...this.#views.keys()];
  }

  /** The checksum of the latest version of a file that the model has been shown. */
  versionOf(path: string): number | undefined {
    return this.#views.get(path)?.findLast(({ isFromThisReply }) => !isFromThisReply)?.checksum;
  }

  /** Returns the parts that `@again` applies to this file: its own held edit, or else the latest if its path was wrong. */
  heldParts(path: string): EditPart[] {
    const parts = this.#held.get(path)?.parts ?? [];
    if (parts.length > 0 || !this.#latestHeld?.isMisplaced) return parts;
    // Any warning was about the other file, so the parts have to be checked again.
    return this.#latestHeld.parts.map((part) => ({ ...part, doubted: undefined }));
  }

  /** Whether an earlier call of this very reply had its edit of the file held. */
  wasHeldInReply(path: string): boolean {
    return this.#heldInReply?.has(path) ?? false;
  }

  #recordLines(shown: ShownLines): void {
    const { path, checksum, lineCount, edit, movedFrom, read } = shown;
    const views = this.#views.get(movedFrom ?? path) ?? [];
    if (movedFrom) {
      this.#views.delete(movedFrom);
      if (views.length > 0) this.#views.set(path, views);
      return;
    }

    const isFromThisReply = this.#heldInReply !== undefined;
    // Further lines of the latest version are merged into its view.
    const same = views.at(-1)?.checksum === checksum ? views.at(-1) : undefined;
    const lines = new Map(same?.lines);
    for (const [index, line] of knownLines(shown))
      if (line.numbered || !lines.get(index)?.seen) lines.set(index, line);
    const view = { checksum, lineCount, edit, isFromThisReply, ...same, lines };
    if (edit || !isFromThisReply) this.#views.set(path, [...views.slice(0, same ? -1 : undefined), view]);
    if (read) this.#lastRead = { path, view, ...read };
  }
}
