import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import { labelOf } from "../workspace/documents.ts";
import { inert } from "../notify.ts";
import type { Previews } from "./previews.ts";

const DECLINED = "The user declined this change.";

/** With `ds4.edits.approval` at `before`, shows each change and waits for the user's word. */
export class Approvals {
  readonly #previews: Previews;
  /** By the address of the proposed text. */
  readonly #waiting = new Map<string, (agrees: boolean) => void>();

  constructor(previews: Previews) {
    this.#previews = previews;
  }

  get areRequired(): boolean {
    return vscode.workspace.getConfiguration("ds4").get("edits.approval") === "before";
  }

  /** Answers for the preview at that address. Returns whether there is one. */
  answer(uri: vscode.Uri | undefined, agrees: boolean): boolean {
    const resolve = this.#waiting.get(String(uri));
    resolve?.(agrees);
    return resolve !== undefined;
  }

  /** Throws unless the user agrees. Closing the preview declines. */
  async askToChange(
    path: string,
    before: string | undefined,
    after: string | undefined,
    signal: AbortSignal,
  ) {
    const verb = before === undefined ? "create" : after === undefined ? "delete" : "change";
    const [old, proposed] = [
      this.#previews.offer(path, before ?? ""),
      this.#previews.offer(path, after ?? ""),
    ];
    const isPreview = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputTextDiff && String(input.modified) === String(proposed.uri);
    const closing = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (closed.some(isPreview)) this.answer(proposed.uri, false);
    });
    const title = `${basename(path)} (DS4 would ${verb} it)`;
    const options = { preserveFocus: true, preview: false };
    const showPreview = () =>
      vscode.commands.executeCommand("vscode.diff", old.uri, proposed.uri, title, options);
    try {
      await this.#ask(String(proposed.uri), `${verb} ${labelOf(path)}`, signal, showPreview);
    } finally {
      vscode.Disposable.from(closing, old, proposed).dispose();
      const previews = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isPreview));
      await vscode.window.tabGroups.close(previews, true);
    }
  }

  askToMove(from: string, to: string, signal: AbortSignal): Promise<void> {
    return this.#ask(randomUUID(), `move ${labelOf(from)} to ${labelOf(to)}`, signal);
  }

  async #ask(key: string, deed: string, signal: AbortSignal, showPreview?: () => unknown): Promise<void> {
    signal.throwIfAborted();
    const agrees = new Promise<boolean>((resolve) => this.#waiting.set(key, resolve));
    const decline = () => this.#waiting.get(key)?.(false);
    signal.addEventListener("abort", decline);
    const reminder = vscode.window.setStatusBarMessage("$(diff) DS4 waits for you to accept or reject");
    try {
      await showPreview?.();
      void vscode.window
        .showInformationMessage(inert(`DS4 would ${deed}.`), "Accept", "Reject")
        .then((choice) => {
          // A preview can still be answered from its title bar after the notification is dismissed.
          if (choice || !showPreview) this.#waiting.get(key)?.(choice === "Accept");
        });
      if (await agrees) return;
      signal.throwIfAborted();
      throw new Error(DECLINED);
    } finally {
      reminder.dispose();
      signal.removeEventListener("abort", decline);
      this.#waiting.delete(key);
    }
  }
}
