import { join } from "node:path";
import * as vscode from "vscode";
import { dataHome } from "../../extension/base/paths.ts";
import { EditorAdapter } from "../../extension/editor/workspace/editor-adapter.ts";
import { ReviewedFolder } from "./reviewed-folder.ts";

let desks = 0;

/** For suites in the extension host: a folder and a data home for one test, seen through the editor's adapter. */
export class Desk extends ReviewedFolder<EditorAdapter> {
  readonly #changedSettings: string[] = [];

  constructor() {
    const [name, adapter] = [`test-${++desks}`, new EditorAdapter("window")];
    super(join(adapter.folders[0] ?? "", name), join(dataHome(), name), adapter);
    this.disposeOnClose(adapter);
  }

  async open(name: string): Promise<vscode.TextEditor> {
    return vscode.window.showTextDocument(vscode.Uri.file(this.path(name)), { preview: false });
  }

  /** Types at the start of a line, counted from 1. */
  async type(name: string, line: number, text: string): Promise<void> {
    const editor = await this.open(name);
    await editor.edit((builder) => builder.insert(new vscode.Position(line - 1, 0), text));
  }

  async configure(settings: Record<string, unknown>): Promise<void> {
    for (const [name, value] of Object.entries(settings)) {
      this.#changedSettings.push(name);
      await vscode.workspace.getConfiguration().update(name, value, vscode.ConfigurationTarget.Workspace);
    }
  }

  override async close(): Promise<void> {
    await super.close();
    for (const document of vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty)) {
      await vscode.window.showTextDocument(document);
      await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
    }
    await vscode.commands.executeCommand("workbench.action.closeAllEditors");
    await this.configure(Object.fromEntries(this.#changedSettings.map((name) => [name, undefined])));
  }
}
