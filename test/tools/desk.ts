// For suites in the extension host: the editor's workspace and review, driven without a model.
import assert from "node:assert/strict";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import { visiblePart } from "../../extension/review/changes.ts";
import { Review } from "../../extension/review/review.ts";
import { EditorAdapter } from "../../extension/editor/workspace/editor-adapter.ts";
import { workspaceFolders } from "../../extension/editor/settings.ts";
import { dataHome } from "../../extension/base/paths.ts";
import { Caller } from "./caller.ts";
import { Folder } from "./folder.ts";

let desks = 0;

/** A folder and a data home for one test. */
export class Desk extends Folder {
  readonly home = join(dataHome(), basename(this.folder));
  readonly #subscriptions: vscode.Disposable[] = [];
  readonly #changedSettings: string[] = [];
  review = this.#assemble();
  model = new Caller(this.review.workspace);

  constructor() {
    super(join(workspaceFolders()[0] ?? "", `test-${++desks}`));
  }

  async open(name: string): Promise<vscode.TextEditor> {
    return vscode.window.showTextDocument(vscode.Uri.file(this.path(name)), { preview: false });
  }

  /** Types at the start of a line, counted from 1. */
  async type(name: string, line: number, text: string): Promise<void> {
    const editor = await this.open(name);
    await editor.edit((builder) => builder.insert(new vscode.Position(line - 1, 0), text));
  }

  /** Reads a file and edits it, as a model does. */
  async edit(name: string, changes: string, model = this.model): Promise<string> {
    await model.must("read", { path: this.path(name) });
    return model.must("edit", { path: this.path(name), changes });
  }

  /** The first line of each pending change, counted from 1. */
  pendingLines(name: string): number[] {
    return this.#changes(name).map((change) => visiblePart(change).start + 1);
  }

  async decide(decision: "accept" | "reject", name: string, line: number): Promise<void> {
    await this.review.tracker.settled();
    const change = this.#changes(name)[this.pendingLines(name).indexOf(line)];
    assert.ok(change, `nothing is pending at line ${line}`);
    await this.review.tracker[decision](this.path(name), change.id);
  }

  async feedback(session = "session"): Promise<string> {
    return (await this.review.workspace.takeFeedback(session)).join("\n");
  }

  async configure(settings: Record<string, unknown>): Promise<void> {
    for (const [name, value] of Object.entries(settings)) {
      this.#changedSettings.push(name);
      await vscode.workspace.getConfiguration().update(name, value, vscode.ConfigurationTarget.Workspace);
    }
  }

  keep(disposable: vscode.Disposable): void {
    this.#subscriptions.push(disposable);
  }

  /** As a new window does: with nothing but what was stored. `meanwhile` happens while there is none. */
  async restart(meanwhile?: () => unknown): Promise<void> {
    await this.#stop();
    await meanwhile?.();
    this.review = this.#assemble();
    this.model = new Caller(this.review.workspace);
    await this.review.tracker.settled();
  }

  async close(): Promise<void> {
    await this.#stop();
    for (const document of vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty)) {
      await vscode.window.showTextDocument(document);
      await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
    }
    await vscode.commands.executeCommand("workbench.action.closeAllEditors");
    await this.configure(Object.fromEntries(this.#changedSettings.map((name) => [name, undefined])));
  }

  #changes(name: string) {
    return this.review.tracker.at(this.path(name))?.review.changes ?? [];
  }

  async #stop(): Promise<void> {
    await this.review.tracker.settled();
    vscode.Disposable.from(...this.#subscriptions.splice(0)).dispose();
  }

  #assemble(): Review {
    const adapter = new EditorAdapter("window");
    const review = new Review(this.home, adapter);
    this.#subscriptions.push(adapter, review);
    review.tracker.watch();
    return review;
  }
}
