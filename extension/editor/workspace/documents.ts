// Tools name a file by its real path; the editor by the path that it was opened under, links and all.
import { join, relative } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { contains, labelIn, resolveLinks } from "../../workspace/paths.ts";
import { workspaceFolders } from "../settings.ts";

const manifest = z.object({ activationEvents: z.array(z.string()) });

let knownPaths = new WeakMap<vscode.TextDocument, string>();

/** For after a move. Where case is ignored, a document outlasts a change in the spelling of its name. */
export function forgetPaths(): void {
  knownPaths = new WeakMap();
}

/** Nothing for a document that is no file. */
export function pathOf(document: vscode.TextDocument): string | undefined {
  if (document.uri.scheme !== "file") return undefined;
  const path = knownPaths.get(document) ?? resolveLinks(document.uri.fsPath);
  knownPaths.set(document, path);
  return path;
}

export function documentAt(path: string): vscode.TextDocument | undefined {
  const open = vscode.workspace.textDocuments.filter((document) => pathOf(document) === path);
  return open.find(({ isDirty }) => isDirty) ?? open.find(editorOf) ?? open[0];
}

export function editorOf(document: vscode.TextDocument): vscode.TextEditor | undefined {
  return vscode.window.visibleTextEditors.find((editor) => editor.document === document);
}

export function uriOf(path: string): vscode.Uri {
  const folder = workspaceFolders().find((each) => contains(resolveLinks(each), path));
  return (
    documentAt(path)?.uri ??
    vscode.Uri.file(folder ? join(folder, relative(resolveLinks(folder), path)) : path)
  );
}

export function labelOf(path: string): string {
  return labelIn(workspaceFolders(), path);
}

export function isInWorkspace(path: string): boolean {
  return workspaceFolders().some((folder) => contains(resolveLinks(folder), path));
}

/** The line is counted from 0. */
export async function openAtLine(path: string, line = 0): Promise<void> {
  await vscode.commands.executeCommand("vscode.open", uriOf(path), {
    selection: new vscode.Range(line, 0, line, 0),
  });
}

export function hasTab(uri: vscode.Uri): boolean {
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .some(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString());
}

/** Most language servers check only the files that have a tab. */
export async function ensureTab(uri: vscode.Uri): Promise<void> {
  const unobtrusively = { background: true, preserveFocus: true, preview: false };
  if (!hasTab(uri)) await vscode.commands.executeCommand("vscode.open", uri, unobtrusively);
}

export function hasLanguageSupport({ languageId }: vscode.TextDocument): boolean {
  if (["plaintext", "markdown"].includes(languageId)) return false;
  return vscode.extensions.all.some(({ packageJSON }) =>
    manifest.safeParse(packageJSON).data?.activationEvents.includes(`onLanguage:${languageId}`),
  );
}
