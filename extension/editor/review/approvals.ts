import { basename } from "node:path";
import * as vscode from "vscode";
import { labelOf } from "../workspace/documents.ts";
import { inert } from "./notify.ts";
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
    const reminder = vscode.window.setStatusBarMessage(
      "$(diff) DS4 waits for you to accept or reject the diff",
    );
    try {
      const title = `${basename(path)} (DS4 would ${verb} it)`;
      const options = { preserveFocus: true, preview: false };
      await this.#decision(String(proposed.uri), signal, () =>
        vscode.commands.executeCommand("vscode.diff", old.uri, proposed.uri, title, options),
      );
    } finally {
      vscode.Disposable.from(closing, reminder, old, proposed).dispose();
      await vscode.window.tabGroups.close(
        vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isPreview)),
        true,
      );
    }
  }

  async askToMove(from: string, to: string, signal: AbortSignal): Promise<void> {
    const question = inert(`DS4 would move ${labelOf(from)} to ${labelOf(to)}.`);
    await this.#decision(from, signal, () => {
      void vscode.window.showInformationMessage(question, "Move", "Decline").then((choice) => {
        this.#waiting.get(from)?.(choice === "Move");
      });
    });
  }

  async #decision(key: string, signal: AbortSignal, ask: () => unknown): Promise<void> {
    const decline = () => this.#waiting.get(key)?.(false);
    const agrees = new Promise<boolean>((resolve) => this.#waiting.set(key, resolve));
    signal.addEventListener("abort", decline);
    try {
      signal.throwIfAborted();
      await ask();
      if (!(await agrees)) throw new Error(DECLINED);
    } finally {
      signal.removeEventListener("abort", decline);
      this.#waiting.delete(key);
    }
  }
}
