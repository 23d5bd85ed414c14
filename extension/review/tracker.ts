import { existsSync, unwatchFile, watchFile } from "node:fs";
import { basename, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Disposable } from "../base/emitter.ts";
import { Emitter } from "../base/emitter.ts";
import { Serial } from "../base/serial.ts";
import type { FileAdapter, FileEvent, FileState, InspectionPurpose } from "../workspace/file-adapter.ts";
import { Repository } from "../workspace/git.ts";
import { contains, labelIn, resolveLinks } from "../workspace/paths.ts";
import { reverted, textOf } from "./changes.ts";
import { checkoutOf, dropSuperseded } from "./commits.ts";
import { Feedback } from "./feedback.ts";
import type { HistoryOrigin } from "./history.ts";
import { fatalOnFailure, History } from "./history.ts";
import type { PendingFile } from "./pending-file.ts";
import { loadRecord, withLocks } from "./store.ts";
import { migrateRecords, POLL_MS, readChangeToken, recordName, recordNamesIn } from "./stored.ts";
import { TrackedFile } from "./tracked-file.ts";
import type { FileFormat } from "./writer.ts";
import { formatOf, Writer } from "./writer.ts";

export interface TrackedChange {
  readonly origin: HistoryOrigin;
  /** The agent's changes become pending. Those that the user has approved or asked for do not. */
  readonly author: "agent" | "user";
  readonly signal?: AbortSignal;
  /** How to write the file if it does not exist. */
  readonly format?: FileFormat;
}

/** Rejections are logged in a session's history as a turn of this name, so that the text they remove is kept. */
const REJECTIONS = "rejections";
const MAX_ATTEMPTS_TO_REJECT = 10;

/**
 * Owns the pending changes. Every operation is a step: it waits for the steps before it, locks its files against
 * other processes, catches up with their records, their text and git, and stores what it has changed.
 */
export class ReviewTracker implements Disposable {
  readonly history: History;
  readonly feedback: Feedback;
  readonly #changed = new Emitter();
  /** Fires after every step, which includes each keystroke in a tracked file. */
  readonly onDidChange = this.#changed.subscribe;
  readonly #home: string;
  readonly #adapter: FileAdapter;
  readonly #writer: Writer;
  readonly #files = new Map<string, TrackedFile>();
  readonly #diskWatchers = new Map<string, Disposable>();
  /** The files for which a refresh is queued. */
  readonly #stale = new Set<string>();
  readonly #steps = new Serial();
  readonly #scans = new Serial();
  #changeToken: string | undefined;
  #watching: { timer: NodeJS.Timeout; events: Disposable | undefined } | undefined;
  #isDisposed = false;

  constructor(home: string, adapter: FileAdapter) {
    this.#home = home;
    this.#adapter = adapter;
    this.history = new History(home);
    this.feedback = new Feedback(home, adapter);
    this.#writer = new Writer(home, adapter, this.history);
    void this.#steps.run(() => migrateRecords(home));
  }

  get pending(): PendingFile[] {
    const files = [...this.#files.values()].filter(({ isPending }) => isPending);
    return files.sort((a, b) => a.path.localeCompare(b.path));
  }

  /** Returns the file at that path if it has pending changes. */
  at(path: string | undefined): PendingFile | undefined {
    const file = path === undefined ? undefined : this.#files.get(path);
    return file?.isPending ? file : undefined;
  }

  /**
   * Loads all that is pending in the folders, and from then on follows the editor, the disk, git and other
   * processes. Changing a file does not need this, so a one-shot command line does not pay for it.
   */
  watch(): void {
    if (this.#watching || this.#isDisposed) return;
    this.#watching = {
      timer: setInterval(() => inBackground(this.#scan()), POLL_MS).unref(),
      events: this.#adapter.onDidChange?.((event) => this.#handle(event)),
    };
    for (const path of this.#files.keys()) this.#markStale(path, true);
    inBackground(this.#scan());
  }

  /** Resolves once everything that has been reported or stored so far is accounted for. */
  async settled(): Promise<void> {
    this.watch();
    await this.#scan();
    await this.#steps.settled();
  }

  /** Looks at a file and its repository now, without waiting to hear of a change. */
  async refresh(path: string): Promise<void> {
    await this.#step([path], () => this.#catchUp(path, "track"));
  }

  /** Changes a file as soon as the user is not typing in it. `revise` always gets the text of that moment. */
  async revise<Result extends { text: string | undefined }>(
    path: string,
    revise: (text: string | undefined) => Result,
    change: TrackedChange,
  ): Promise<Result> {
    for (;;) {
      await this.#adapter.waitForTypingPause?.(path, change.signal);
      const applied = await this.#step([path], async () => {
        change.signal?.throwIfAborted();
        const { file, current } = await this.#catchUpToChange(path);
        const revision = revise(current.text);
        const written = await this.#writer.write(current, revision.text, change.origin, change.format);
        if (!written) return undefined;
        file.isUnsaved = written.isUnsaved;
        if (current.disk) file.form = formatOf(current);
        applyEdit(file, revision.text, change);
        await fatalOnFailure(`${basename(path)} was changed, but its review could not be stored`, () =>
          file.save(),
        );
        // The user may have typed during the write.
        if (this.#adapter.onDidChange) this.#markStale(path, false);
        return revision;
      });
      if (applied) return applied;
    }
  }

  move(from: string, to: string, change: TrackedChange): Promise<void> {
    return this.#step([from, to], async () => {
      const { file, current } = await this.#catchUp(from, "track");
      const target = this.#fileAt(to);
      if (target.isPending || (await target.isOutdated())) await this.#catchUp(to, "track");
      const replacesDeleted = target.kind === "deleted";
      if (replacesDeleted && !(current && isDeepStrictEqual(formatOf(current), target.form)))
        throw new Error(
          `The deletion of ${basename(to)} awaits review, so nothing can be moved there. Use write.`,
        );
      await this.#writer.move(from, to, change.origin);

      if (replacesDeleted) {
        // A path has one record, so this is reviewed as an edit of the one file and a deletion of the other.
        file.form = target.form;
        applyEdit(target, file.text, change);
        applyEdit(file, undefined, change);
        await Promise.all([target.save(), file.save()]);
      } else {
        if (change.author === "agent" && file.kind !== "created")
          file.move ??= { from, session: change.origin.session };
        await this.#moveRecord(file, to);
      }
    });
  }

  /** Without an id, accepts all that is pending in the file. */
  accept(path: string, id?: string): Promise<void> {
    return this.#step([path], async () => {
      const { file } = await this.#catchUp(path, "track");
      file.accept(changesOf(file, id));
      if (id === undefined) file.move = undefined;
      await file.save();
    });
  }

  /** Without an id, rejects all the changes to the file's text. */
  reject(path: string, id?: string): Promise<void> {
    return this.#step([path], async () => {
      for (let attempt = 0; attempt < MAX_ATTEMPTS_TO_REJECT; attempt++)
        if (await this.#tryToReject(path, id)) return;
      throw new Error(`${basename(path)} keeps changing. Try again.`);
    });
  }

  async rejectMove(path: string): Promise<void> {
    const move = this.at(path)?.move;
    if (!move) return;
    const { from, session } = move;
    await this.move(path, from, { origin: { session, turn: REJECTIONS }, author: "user" });
    const labels = [from, path].map((each) => labelIn(this.#adapter.folders, each));
    await this.feedback.add(session, `The user rejected your move of ${labels.join(" to ")}.`);
  }

  /** Waits for the queued steps first, since they may add feedback. */
  takeFeedback(session: string): Promise<string[]> {
    return this.#steps.run(() => this.feedback.take(session));
  }

  dispose(): void {
    this.#isDisposed = true;
    clearInterval(this.#watching?.timer);
    this.#watching?.events?.dispose();
    this.#watching = undefined;
    for (const watcher of this.#diskWatchers.values()) watcher.dispose();
  }

  /** Resolves with false if the file changed between being read and being written. */
  async #tryToReject(path: string, id: string | undefined): Promise<boolean> {
    if (!this.at(path)?.review.changes.length) return true;
    const { file, current } = await this.#catchUpToChange(path);
    const { review, form } = file;
    const chosen = changesOf(file, id);
    // This throws for a legacy encoding on the command line, which would restore the lines as UTF-8.
    this.#adapter.codecFor(path, form?.encoding);
    const origin = { session: chosen[0]?.sessions[0] ?? "", turn: REJECTIONS };
    const written = await this.#writer.write(current, textOf(reverted(review, chosen).lines), origin, form);
    if (!written) return false;
    file.isUnsaved = written.isUnsaved;
    file.reject(chosen);
    await this.feedback.report("rejected", chosen, path, review.lines);
    await file.save();
    return true;
  }

  /** Brings a file up to date. If its text cannot be read exactly, its changes stay and `current` is undefined. */
  async #catchUp(path: string, purpose: InspectionPurpose, asksGit = true) {
    // Git writes the files before it moves the head. Read in this order, the head is never ahead of the text.
    const checkout = asksGit ? await checkoutOf(path) : undefined;
    const { current, error } = await this.#inspect(path, purpose);
    const file = this.#fileAt(path);
    await file.reload(current);
    if (current) {
      const { lines } = file.review;
      const { undone, restored } = file.follow(current);
      await this.feedback.report("rejected", undone, path, lines);
      await this.feedback.report("restored", restored, path, file.review.lines);
    }
    if (file.review.changes.length === 0 && !existsSync(path)) file.move = undefined;
    if (checkout) await dropSuperseded(file, checkout, this.#adapter);
    // A full disk must not keep the user from rejecting. The next step tries to save again.
    await file.save().catch(() => undefined);
    return { file, current, error };
  }

  async #catchUpToChange(path: string): Promise<{ file: TrackedFile; current: FileState }> {
    const { file, current, error } = await this.#catchUp(path, "change");
    if (!current) throw error;
    return { file, current };
  }

  async #inspect(
    path: string,
    purpose: InspectionPurpose,
  ): Promise<{ current?: FileState; error?: unknown }> {
    try {
      const current = await this.#adapter.inspect(path, purpose);
      return current.flaw ? { error: new Error(current.flaw) } : { current };
    } catch (error) {
      return { error };
    }
  }

  /** Takes up what other processes have stored. Each file is a step of its own, so that edits can go between. */
  #scan(): Promise<void> {
    return this.#scans.run(async () => {
      const token = await readChangeToken(this.#home);
      if (token === this.#changeToken) return;
      this.#changeToken = token;
      await this.#steps.settled();
      const names = new Set(await recordNamesIn(this.#home, this.#adapter.folders));
      for (const [path, file] of [...this.#files]) {
        names.delete(recordName(path));
        const reload = async () => this.#fileAt(path).reload((await this.#inspect(path, "track")).current);
        if (await file.isOutdated()) await this.#backgroundStep([path], reload);
      }
      for (const name of names) {
        if (this.#isDisposed) return;
        const path = (await loadRecord(this.#home, name).catch(() => undefined))?.path;
        // Inspecting a file to change it makes the editor restore the unsaved changes that it had before a reload.
        if (path && this.#adapter.folders.some((folder) => contains(resolveLinks(folder), path)))
          await this.#backgroundStep([path], () => this.#catchUp(path, "change"));
      }
      await this.history.refresh();
      this.#changed.fire();
    });
  }

  #handle(event: FileEvent): void {
    if (event.type === "edited") {
      this.#markStale(event.path, false);
    } else if (event.type === "foldersChanged") {
      this.#changeToken = undefined;
      inBackground(this.#scan());
    } else {
      for (const from of [...this.#files.keys()].filter((path) => contains(event.from, path))) {
        const to = join(event.to, relative(event.from, from));
        void this.#backgroundStep([from, to], async () => {
          await this.#fileAt(from).reload(undefined);
          await this.#moveRecord(this.#fileAt(from), to);
          await this.#catchUp(to, "track");
        });
      }
    }
  }

  /** Queues a refresh. Keystrokes that come while one is queued are followed together, and without asking git. */
  #markStale(path: string, isOnDisk: boolean): void {
    if (!this.#files.has(path) || (this.#stale.has(path) && !isOnDisk)) return;
    this.#stale.add(path);
    void this.#backgroundStep([path], () => {
      this.#stale.delete(path);
      return this.#catchUp(path, "track", isOnDisk || !this.#adapter.unsaved().includes(path));
    }).then((hasRun) => hasRun || this.#stale.delete(path));
  }

  async #moveRecord(file: TrackedFile, to: string): Promise<void> {
    if (file.path === to) return;
    this.#files.delete(file.path);
    this.#files.set(to, file);
    await file.moveTo(to);
  }

  #fileAt(path: string): TrackedFile {
    const file = this.#files.get(path) ?? new TrackedFile(this.#home, path, this.#adapter.windowId);
    this.#files.set(path, file);
    return file;
  }

  /** Resolves with whether it succeeded. What fails is done again at the file's next step. */
  #backgroundStep(paths: readonly string[], work: () => Promise<unknown>): Promise<boolean> {
    if (this.#isDisposed) return Promise.resolve(false);
    return this.#step(paths, async () => this.#isDisposed || work()).then(
      () => true,
      () => false,
    );
  }

  #step<Result>(paths: readonly string[], work: () => Promise<Result>): Promise<Result> {
    return this.#steps.run(() =>
      withLocks(this.#home, paths, work).finally(() => {
        for (const path of paths) this.#watchOrForget(path);
        this.#changed.fire();
      }),
    );
  }

  #watchOrForget(path: string): void {
    if (this.#files.get(path)?.isFinished ?? true) {
      this.#files.delete(path);
      this.#diskWatchers.get(path)?.dispose();
      this.#diskWatchers.delete(path);
    } else if (this.#watching && !this.#diskWatchers.has(path)) {
      this.#diskWatchers.set(
        path,
        watchOnDisk(path, () => this.#markStale(path, true)),
      );
    }
  }
}

function applyEdit(file: PendingFile, text: string | undefined, { author, origin }: TrackedChange): void {
  if (author === "agent") file.agentEdited(text, origin.session);
  else file.othersEdited(text, "typed");
}

function changesOf({ review }: PendingFile, id: string | undefined) {
  return review.changes.filter((change) => id === undefined || change.id === id);
}

function inBackground(work: Promise<void>): void {
  work.catch(() => undefined);
}

/**
 * Calls back when a file, or its repository's head, changes on disk. It polls, since an editor's watcher
 * leaves out whatever the user excludes, and these are few files.
 */
function watchOnDisk(path: string, listener: () => void): Disposable {
  const paths = [path, Repository.around(path)?.headLog()].filter((each) => each !== undefined);
  for (const each of paths)
    watchFile(each, { interval: POLL_MS, persistent: false }, listener).setMaxListeners(0);
  return { dispose: () => paths.forEach((each) => unwatchFile(each, listener)) };
}
