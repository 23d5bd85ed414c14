// Where the panel's links and buttons lead in the editor.
import { basename, dirname, isAbsolute, resolve } from "node:path";
import * as vscode from "vscode";
import { workspaceFolders } from "../settings.ts";

export async function openReference(path: string, line?: number, lastLine = line): Promise<void> {
  const found = await locate(path);
  if (!found) throw new Error(`There is no file "${path}" in this workspace.`);
  if (found.type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand("revealInExplorer", found.uri);
    return;
  }
  const selection =
    line && lastLine ? new vscode.Range(line - 1, 0, lastLine === line ? line - 1 : lastLine, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", found.uri, { selection });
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

/** A model names a file by its path in a folder, with the folder's name in front, or by its name alone. */
async function locate(path: string): Promise<{ uri: vscode.Uri; type: vscode.FileType } | undefined> {
  const folders = workspaceFolders();
  const named = folders.filter((folder) => path.split("/")[0] === basename(folder));
  for (const base of [...folders, ...named.map((folder) => dirname(folder))]) {
    const uri = vscode.Uri.file(resolve(base, path));
    const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
    if (stat) return { uri, type: stat.type };
  }
  const [uri] = isAbsolute(path) ? [] : await vscode.workspace.findFiles(`**/${path}`, undefined, 1);
  return uri && { uri, type: vscode.FileType.File };
}
