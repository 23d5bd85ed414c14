import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import type { ProposedChange } from "../../workspace/workspace.ts";
import { withoutLinks } from "../notify.ts";
import { labelOf } from "../workspace/documents.ts";
import type { Previews } from "./previews.ts";

/** Shows a change that waits for approval as a diff and a notification. The agent decides when to ask. */
export class Approvals {
  readonly #previews: Previews;
  /** By the URI of the proposed text. */
  readonly #waiting = new Map<string, (isApproved: boolean) => void>();

  constructor(previews: Previews) {
    this.#previews = previews;
  }

  /** Answers for the diff whose proposed text has that URI. Returns whether there is such a diff. */
  answer(uri: vscode.Uri | undefined, isApproved: boolean): boolean {
    const resolve = this.#waiting.get(String(uri));
    resolve?.(isApproved);
    return resolve !== undefined;
  }

  /** Resolves with the user's answer. It is false if they close the diff, or if the signal aborts. */
  async show(change: ProposedChange, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    if ("from" in change)
      return this.#ask(randomUUID(), `move ${labelOf(change.from)} to ${labelOf(change.to)}`, signal);
    const { path, before, after } = change;
    const verb = before === undefined ? "create" : after === undefined ? "delete" : "change";
    const old = this.#previews.offer(path, before ?? "");
    const proposed = this.#previews.offer(path, after ?? "");
    const isDiff = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputTextDiff && String(input.modified) === String(proposed.uri);
    const closing = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (closed.some(isDiff)) this.answer(proposed.uri, false);
    });
    const title = `${basename(path)} (DS4 would ${verb} it)`;
    const options = { preserveFocus: true, preview: false };
    const openDiff = () =>
      vscode.commands.executeCommand("vscode.diff", old.uri, proposed.uri, title, options);
    try {
      return await this.#ask(String(proposed.uri), `${verb} ${labelOf(path)}`, signal, openDiff);
    } finally {
      vscode.Disposable.from(closing, old, proposed).dispose();
      const diffs = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isDiff));
      await vscode.window.tabGroups.close(diffs, true);
    }
  }

  /** VS Code has no way to close a notification that has buttons. Once this resolves, they do nothing. */
  async #ask(key: string, action: string, signal: AbortSignal, openDiff?: () => unknown): Promise<boolean> {
    const answer = new Promise<boolean>((resolve) => this.#waiting.set(key, resolve));
    const decline = () => this.#waiting.get(key)?.(false);
    signal.addEventListener("abort", decline);
    const reminder = vscode.window.setStatusBarMessage("$(diff) DS4 waits for you to accept or reject");
    try {
      await openDiff?.();
      if (signal.aborted) return false;
      void vscode.window
        .showInformationMessage(withoutLinks(`DS4 would ${action}.`), "Accept", "Reject")
        .then((choice) => {
          // A diff can still be answered from its title bar after the notification is dismissed.
          if (choice || !openDiff) this.#waiting.get(key)?.(choice === "Accept");
        });
      return await answer;
    } finally {
      reminder.dispose();
      signal.removeEventListener("abort", decline);
      this.#waiting.delete(key);
    }
  }
}
