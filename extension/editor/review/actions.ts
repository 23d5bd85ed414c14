import * as vscode from "vscode";
import type { PendingFile } from "../../review/pending-file.ts";
import { visiblePart } from "../../review/changes.ts";
import type { Origin } from "../../workspace/workspace.ts";
import { labelOf, uriOf } from "../workspace/documents.ts";
import type { ChangedFile, Review } from "./api.ts";
import type { ReviewTracker } from "./tracker.ts";
import { showingErrors } from "../notify.ts";
import { showAllDiffs, showDiff } from "./previews.ts";
import type { Turns } from "./turns.ts";

/** What the user can do with whole files and turns, from the chat or by command. */
export class ReviewActions implements Review {
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #tracker: ReviewTracker;
  readonly #turns: Turns;

  constructor(tracker: ReviewTracker, turns: Turns) {
    this.#tracker = tracker;
    this.#turns = turns;
    // The tracker stirs at every keystroke in a file under review, which the chat need not hear of.
    let told = "";
    tracker.onDidChange(() => {
      const now = JSON.stringify([turns.version, this.files()]);
      if (now !== told) this.#changed.fire();
      told = now;
    });
  }

  files(): ChangedFile[] {
    return this.#tracker.pending.map(({ path, kind, review }) => {
      const parts = review.changes.map(visiblePart);
      const added = parts.reduce((sum, { start, end }) => sum + end - start, 0);
      const removed = parts.reduce((sum, part) => sum + part.removed.length, 0);
      return { path, label: labelOf(path), kind, added, removed };
    });
  }

  async accept(path?: string): Promise<void> {
    for (const file of await this.#chosen(path)) await showingErrors(() => this.#tracker.accept(file.path));
  }

  async reject(path?: string): Promise<void> {
    const files = await this.#chosen(path);
    // This stores the review too, which a full disk must not turn into a bar to rejecting.
    await Promise.allSettled(files.map((file) => this.#tracker.refresh(file.path)));
    if (!(await mayDropOthersEdits(files))) return;
    for (const file of files) await showingErrors(() => this.#tracker.reject(file.path));

    // A file can move back only once the one that took its place has.
    const moved = files.filter(({ move }) => move);
    while (moved.length > 0) {
      const free = moved.findIndex(({ move }) => !moved.some((other) => other.path === move?.from));
      for (const file of moved.splice(Math.max(0, free), 1))
        await showingErrors(() => this.#tracker.rejectMove(file.path));
    }
  }

  async showDiff(path?: string): Promise<void> {
    const files = await this.#chosen(path);
    const [first] = files;
    if (first) await showingErrors(() => (path === undefined ? showAllDiffs(files) : showDiff(first)));
    else if (path !== undefined) await vscode.commands.executeCommand("vscode.open", uriOf(path));
  }

  turnState(origin: Origin) {
    return this.#turns.state(origin);
  }

  undoTurn(origin: Origin): Promise<void> {
    return showingErrors(() => this.#turns.reverse(origin, "changed"));
  }

  redoTurn(origin: Origin): Promise<void> {
    return showingErrors(() => this.#turns.reverse(origin, "undone"));
  }

  async #chosen(path: string | undefined): Promise<PendingFile[]> {
    await this.#tracker.settled();
    return this.#tracker.pending.filter((file) => path === undefined || file.path === path);
  }
}

/** Rejecting one change shows what goes with it. Rejecting many at once does not, so it asks. */
async function mayDropOthersEdits(files: readonly PendingFile[]): Promise<boolean> {
  const places = files.flatMap(({ path, review }) =>
    review.changes
      .filter(({ touched }) => touched)
      .map((change) => `${labelOf(path)}:${visiblePart(change).start + 1}`),
  );
  if (places.length === 0) return true;
  const question = "Some of these changes were edited after DS4 made them. Reject those edits too?";
  const detail = places.slice(0, 10).join("\n");
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, "Reject")) !== undefined;
}
