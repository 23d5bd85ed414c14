import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type * as vscode from "vscode";
import type { StoredReview } from "../../review/pending-file.ts";
import { PendingFile } from "../../review/pending-file.ts";
import type { Change } from "../../review/changes.ts";
import { contains } from "../../workspace/paths.ts";
import { documentAt, isInWorkspace, labelOf } from "../workspace/documents.ts";
import type { OpenFile } from "../workspace/open-file.ts";
import { inspect, inspectToChange } from "../workspace/open-file.ts";
import { newsOf } from "./news.ts";
import type { ReviewStorage } from "./storage.ts";
import { checkoutOf, holdAgainst } from "./version-control.ts";
import { watchOnDisk } from "./watchers.ts";

/** The files under review, kept in step with the editor, the disk and git. Used one call at a time. */
export class PendingFiles implements vscode.Disposable {
  readonly #files = new Map<string, { file: PendingFile; watcher: vscode.Disposable }>();
  readonly #storage: ReviewStorage;
  readonly #onStale: (path: string) => void;

  constructor(storage: ReviewStorage, onStale: (path: string) => void) {
    this.#storage = storage;
    this.#onStale = onStale;
  }

  get all(): PendingFile[] {
    return [...this.#files.values()].map(({ file }) => file);
  }

  get(path: string): PendingFile | undefined {
    return this.#files.get(path)?.file;
  }

  async obtain(path: string, stored: StoredReview = { path, changes: [] }): Promise<PendingFile> {
    return this.get(path) ?? this.#add(new PendingFile(stored));
  }

  /** Takes up what earlier windows left pending in this workspace. */
  async restore(): Promise<void> {
    for (const stored of await this.#storage.load()) {
      if (!isInWorkspace(stored.path) || this.get(stored.path)) continue;
      await this.obtain(stored.path, stored);
      // Loading the document brings back the unsaved changes that it had.
      await inspectToChange(stored.path).catch(() => undefined);
      await this.refresh(stored.path);
    }
  }

  /** Follows whatever happened to a file under review. One that has become unreadable is left as it was. */
  async refresh(path: string, { asksGit = true } = {}): Promise<void> {
    const file = this.get(path);
    if (!file) return;
    // Git writes the files before it moves the head. Read in the other order, the head is never ahead of the text.
    const checkout = asksGit || !documentAt(path)?.isDirty ? await checkoutOf(path) : undefined;
    const now = await inspect(path).catch(() => undefined);
    if (now) await this.follow(file, now);
    if (file.review.changes.length === 0 && !existsSync(path)) file.move = undefined;
    await holdAgainst(checkout, file);
    await this.store(file);
  }

  async follow(file: PendingFile, now: OpenFile): Promise<void> {
    const { lines } = file.review;
    const { undone, revived } = file.othersEdited(now.text, now.buffer?.isUnsaved ? "typed" : "on-disk");
    await this.tell("rejected", undone, file.path, lines);
    await this.tell("restored", revived, file.path, file.review.lines);
  }

  async tell(
    verb: "rejected" | "restored",
    changes: readonly Change[],
    path: string,
    lines: readonly string[],
  ) {
    for (const [session, line] of newsOf(verb, changes, labelOf(path), lines))
      await this.#storage.addNews(session, line);
  }

  /** Carries reviews along with a file or folder that was moved. */
  async rename(from: string, to: string): Promise<void> {
    for (const file of this.all.filter(({ path }) => contains(from, path))) {
      await this.#remove(file.path);
      file.path = join(to, relative(from, file.path));
      if (file.move?.from === file.path) file.move = undefined;
      await this.#remove(file.path);
      await this.store(await this.#add(file));
    }
  }

  async store(file: PendingFile): Promise<void> {
    if (file.isPending) await this.#storage.save(file.toStored());
    else await (file.isSpent ? this.#remove(file.path) : this.#storage.remove(file.path));
  }

  dispose(): void {
    for (const { watcher } of this.#files.values()) watcher.dispose();
  }

  async #add(file: PendingFile): Promise<PendingFile> {
    const watcher = await watchOnDisk(file.path, () => this.#onStale(file.path));
    this.#files.set(file.path, { file, watcher });
    return file;
  }

  async #remove(path: string): Promise<void> {
    this.#files.get(path)?.watcher.dispose();
    this.#files.delete(path);
    await this.#storage.remove(path);
  }
}
