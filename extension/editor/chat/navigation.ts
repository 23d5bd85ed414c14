// Where the panel's links and buttons lead in the editor.
import { existsSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import * as vscode from "vscode";
import { resolvePath } from "../../workspace/paths.ts";
import { workspaceFolders } from "../settings.ts";

export async function openReference(path: string, line?: number, lastLine = line): Promise<void> {
  const found = await find(path);
  if (!found) throw new Error(`There is no file "${path}" in this workspace.`);
  const uri = vscode.Uri.file(found);
  if (statSync(found).isDirectory()) {
    await vscode.commands.executeCommand("revealInExplorer", uri);
    return;
  }
  const selection =
    line && lastLine ? new vscode.Range(line - 1, 0, lastLine === line ? line - 1 : lastLine, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection });
}

export async function openText(content: string, language = "plaintext"): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content, language }));
}

export async function insertAtCursor(text: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file and place the cursor where the code should go.");
  await vscode.window.showTextDocument(editor.document, editor.viewColumn);
  await editor.edit((edit) => edit.replace(editor.selection, text));
}

/** Also finds a file by the end of its path, since a model's prose often leaves the folders out. */
async function find(path: string): Promise<string | undefined> {
  const { path: exact } = resolvePath(workspaceFolders(), path);
  if (existsSync(exact)) return exact;
  const [uri] = isAbsolute(path) ? [] : await vscode.workspace.findFiles(`**/${path}`, undefined, 1);
  return uri?.fsPath;
}
