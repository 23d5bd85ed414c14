import { basename } from "node:path";
import * as vscode from "vscode";
import type { PendingFile } from "../../review/pending-file.ts";
import type { Change } from "../../review/changes.ts";
import { reverted, textOf } from "../../review/changes.ts";
import type { Leg } from "../../review/history.ts";
import { orStop } from "../../review/history.ts";
import { Serial } from "../../base/serial.ts";
import { resolveLinks } from "../../workspace/paths.ts";
import { labelOf, pathOf } from "../workspace/documents.ts";
import { inspectToChange } from "../workspace/open-file.ts";
import type { Typing } from "../workspace/typing.ts";
import type { Form, Writer } from "../workspace/writer.ts";
import { formOf } from "../workspace/writer.ts";
import { digest } from "./news.ts";
import { PendingFiles } from "./pending-files.ts";
import type { ReviewStorage } from "./storage.ts";
import { checkoutOf, holdAgainst } from "./version-control.ts";

/** What the agent does is pending. What the user has agreed to or asked for is not. */
export type Author = "agent" | "user";

export interface Authorship {
  readonly origin: Leg;
  readonly author: Author;
  readonly signal?: AbortSignal;
  readonly form?: Form;
}

/** The turn that rejections are filed under in a session's history, so that what they remove is kept too. */
const REJECTIONS = "rejections";
const MAX_ATTEMPTS_TO_REJECT = 10;

/** Owns the pending changes. All that reads or changes them takes turns, so each step sees the last one's result. */
export class ReviewTracker implements vscode.Disposable {
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #writer: Writer;
  readonly #typing: Typing;
  readonly #storage: ReviewStorage;
  readonly #files: PendingFiles;
  readonly #stale = new Set<string>();
  readonly #listeners: vscode.Disposable;
  readonly #steps = new Serial();

  constructor(writer: Writer, typing: Typing, storage: ReviewStorage) {
    this.#writer = writer;
    this.#typing = typing;
    this.#storage = storage;
    this.#files = new PendingFiles(storage, (path) => this.#markStale(path, true));
    this.#listeners = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.#markStale(pathOf(document), false)),
      vscode.workspace.onDidCloseTextDocument((document) => this.#markStale(pathOf(document), false)),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.#inBackground(() => this.#files.restore())),
      vscode.workspace.onDidRenameFiles(({ files }) => {
        for (const { oldUri, newUri } of files)
          this.#inBackground(() =>
            this.#followRename(resolveLinks(oldUri.fsPath), resolveLinks(newUri.fsPath)),
          );
      }),
    );
    this.#inBackground(() => this.#files.restore());
  }

  get pending(): PendingFile[] {
    return this.#files.all.filter(({ isPending }) => isPending).sort((a, b) => a.path.localeCompare(b.path));
  }

  at(path: string | undefined): PendingFile | undefined {
    const file = path === undefined ? undefined : this.#files.get(path);
    return file?.isPending ? file : undefined;
  }

  /** Resolves once all that has happened so far is accounted for. */
  settled(): Promise<void> {
    return this.#steps.settled();
  }

  /** Looks at a file and its repository now, without waiting to hear of a change. */
  refresh(path: string): Promise<void> {
    return this.#inTurn(() => this.#files.refresh(path));
  }

  /** Changes a file as soon as the user is not typing in it. `revise` always gets the text of that moment. */
  async revise<Result extends { text: string | undefined }>(
    path: string,
    revise: (text: string | undefined) => Result,
    { origin, author, signal, form }: Authorship,
  ): Promise<Result> {
    for (;;) {
      await this.#typing.pause(path, signal);
      const landed = await this.#inTurn(async () => {
        signal?.throwIfAborted();
        const now = await inspectToChange(path);
        if (now.flaw) throw new Error(now.flaw);
        const revision = revise(now.text);
        if (!(await this.#writer.put(now, revision.text, origin, form))) return undefined;

        const file = await this.#files.obtain(path, { path, text: now.text, changes: [] });
        await this.#files.follow(file, now);
        await holdAgainst(await checkoutOf(file.path), file);
        if (now.disk) file.form = formOf(now);
        if (author === "agent") file.agentEdited(revision.text, origin.session);
        else file.othersEdited(revision.text, "typed");
        await orStop(`${basename(path)} was changed, but its review could not be stored`, () =>
          this.#files.store(file),
        );
        this.#markStale(path, false);
        return revision;
      });
      if (landed) return landed;
    }
  }

  move(from: string, to: string, origin: Leg, author: Author): Promise<void> {
    return this.#inTurn(async () => {
      if (this.at(to)?.kind === "deleted")
        throw new Error(
          `The deletion of ${basename(to)} awaits review, so nothing can be moved there. Use write.`,
        );
      await this.#writer.move(from, to, origin);
      if (author === "agent") {
        const file = await this.#files.obtain(from);
        await holdAgainst(await checkoutOf(file.path), file);
        if (file.kind !== "created") file.move ??= { from, session: origin.session };
      }
      await this.#files.rename(from, to);
    });
  }

  /** Without an id, all that is pending in the file. */
  accept(path: string, id?: string): Promise<void> {
    return this.#inTurn(async () => {
      const file = this.at(path);
      if (!file) return;
      file.accepted(choose(file, id));
      if (id === undefined) file.move = undefined;
      await this.#files.store(file);
    });
  }

  /** Without an id, all the changes to the file's text. */
  reject(path: string, id?: string): Promise<void> {
    return this.#inTurn(async () => {
      for (let attempt = 0; attempt < MAX_ATTEMPTS_TO_REJECT; attempt++)
        if (await this.#tryToReject(path, id)) return;
      throw new Error(`${basename(path)} keeps changing. Try again.`);
    });
  }

  async rejectMove(path: string): Promise<void> {
    const move = this.at(path)?.move;
    if (!move) return;
    await this.move(path, move.from, { session: move.session, turn: REJECTIONS }, "user");
    await this.tell(
      move.session,
      `The user rejected your move of ${labelOf(move.from)} to ${labelOf(path)}.`,
    );
  }

  tell(session: string, news: string): Promise<void> {
    return this.#inTurn(() => this.#storage.addNews(session, news));
  }

  async takeFeedback(session: string): Promise<string[]> {
    return digest(await this.#steps.run(() => this.#storage.takeFeedback(session)));
  }

  dispose(): void {
    this.#listeners.dispose();
    this.#files.dispose();
    this.#changed.dispose();
  }

  async #tryToReject(path: string, id: string | undefined): Promise<boolean> {
    const file = this.at(path);
    if (!file || file.review.changes.length === 0) return true;
    const now = await inspectToChange(path);
    await this.#files.follow(file, now);
    await holdAgainst(await checkoutOf(file.path), file);

    const { review } = file;
    const chosen = choose(file, id);
    const origin = { session: chosen[0]?.sessions[0] ?? "", turn: REJECTIONS };
    if (!(await this.#writer.put(now, textOf(reverted(review, chosen).lines), origin, file.form)))
      return false;
    file.rejected(chosen);
    await this.#files.tell("rejected", chosen, path, review.lines);
    await this.#files.store(file);
    return true;
  }

  async #followRename(from: string, to: string): Promise<void> {
    await this.#files.rename(from, to);
    for (const { path } of this.#files.all) await this.#files.refresh(path);
  }

  /** Keystrokes that come while an earlier one is being followed are followed together. */
  #markStale(path: string | undefined, asksGit: boolean): void {
    if (path === undefined || !this.#files.get(path) || (this.#stale.has(path) && !asksGit)) return;
    this.#stale.add(path);
    this.#inBackground(() => {
      this.#stale.delete(path);
      return this.#files.refresh(path, { asksGit });
    });
  }

  /** What fails here, such as storing on a full disk, is done again at the next change. */
  #inBackground(work: () => Promise<void>): void {
    this.#inTurn(work).catch(console.error);
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#steps.run(() => work().finally(() => this.#changed.fire()));
  }
}

function choose({ review }: PendingFile, id: string | undefined): Change[] {
  return review.changes.filter((change) => id === undefined || change.id === id);
}
