import type { FileText } from "./file-text.ts";
import type { View } from "./recollection.ts";
import { Recollection } from "./recollection.ts";
import type { KnownLine, Shown } from "./shown.ts";
import { knownLines } from "./shown.ts";

/** Where the last read stopped. */
export interface Bookmark {
  readonly path: string;
  readonly view: View;
  readonly next: number;
  readonly raw: boolean;
}

/** What the model has seen of each file, oldest first. */
export class Snapshots {
  readonly #views = new Map<string, (View & { lines: Map<number, KnownLine> })[]>();
  #bookmark: Bookmark | undefined;

  get bookmark(): Bookmark | undefined {
    return this.#bookmark;
  }

  record(shown: Shown): void {
    const { path, checksum, lineCount, edit, movedFrom, read } = shown;
    const views = this.#views.get(movedFrom ?? path) ?? [];
    this.#views.set(path, views);
    if (movedFrom) {
      this.#views.delete(movedFrom);
      return;
    }

    let view = views.at(-1);
    if (view?.checksum !== checksum) views.push((view = { checksum, lineCount, edit, lines: new Map() }));
    for (const [index, line] of knownLines(shown))
      if (line.numbered || !view.lines.get(index)?.seen) view.lines.set(index, line);
    if (read) this.#bookmark = { path, view, ...read };
  }

  /** What the model remembers of a file, held against the file as it now is. */
  recall(path: string, file: FileText): Recollection {
    return new Recollection(this.#views.get(path) ?? [], file);
  }
}
