// Maps between real paths, which tools use, and documents, whose URIs may lead through symbolic links.
import { join, relative } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { contains, labelIn, resolveLinks } from "../../workspace/paths.ts";
import { workspaceFolders } from "../settings.ts";

const manifest = z.object({ activationEvents: z.array(z.string()) });

let knownPaths = new WeakMap<vscode.TextDocument, string>();

/** Clears the cache after a move: where file names ignore case, a document stays open when only the case changes. */
export function forgetPaths(): void {
  knownPaths = new WeakMap();
}

/** Returns undefined for a document that is not a file, such as an untitled one. */
export function pathOf(document: vscode.TextDocument): string | undefined {
  if (document.uri.scheme !== "file") return undefined;
  const path = knownPaths.get(document) ?? resolveLinks(document.uri.fsPath);
  knownPaths.set(document, path);
  return path;
}

/** If the file is open under several names, prefers a document with unsaved changes, and then a visible one. */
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

/** Opens a background tab, because most language servers check only the files that have a tab. */
export async function ensureTab(uri: vscode.Uri): Promise<void> {
  const unobtrusively = { background: true, preserveFocus: true, preview: false };
  if (!hasTab(uri)) await vscode.commands.executeCommand("vscode.open", uri, unobtrusively);
}

/** Whether some extension activates for the document's language, and so may report errors in it. */
export function hasLanguageSupport({ languageId }: vscode.TextDocument): boolean {
  if (["plaintext", "markdown"].includes(languageId)) return false;
  return vscode.extensions.all.some(({ packageJSON }) =>
    manifest.safeParse(packageJSON).data?.activationEvents.includes(`onLanguage:${languageId}`),
  );
}
