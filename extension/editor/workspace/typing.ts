import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { documentAt } from "./documents.ts";

const PAUSE_MS = 400;

/** Knows when the user last pressed a key in each document. */
export class Typing implements vscode.Disposable {
  readonly #lastKey = new WeakMap<vscode.TextDocument, number>();
  readonly #listener = vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
    if (kind === vscode.TextEditorSelectionChangeKind.Keyboard) this.recordActivity(textEditor.document);
  });

  /** Counts as a keystroke. It is also called for other changes to a buffer, such as another extension's. */
  recordActivity(document: vscode.TextDocument): void {
    this.#lastKey.set(document, performance.now());
  }

  happenedSince(time: number, document: vscode.TextDocument): boolean {
    return (this.#lastKey.get(document) ?? -Infinity) > time;
  }

  async waitForPause(path: string, signal?: AbortSignal): Promise<void> {
    const document = documentAt(path);
    while (document && this.happenedSince(performance.now() - PAUSE_MS, document))
      await sleep(PAUSE_MS / 8, undefined, { signal });
  }

  dispose(): void {
    this.#listener.dispose();
  }
}
