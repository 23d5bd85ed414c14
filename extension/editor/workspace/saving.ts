// Gets new text into a file without unsaved changes, so that the disk holds exactly the intended bytes.
import { statfs } from "node:fs/promises";
import * as vscode from "vscode";
import { holds, loadFile, storeFile } from "../../workspace/disk.ts";
import { asBufferHolds, editBuffer } from "./buffer.ts";
import type { Typing } from "./typing.ts";
import { until } from "./until.ts";

export interface Rewrite {
  readonly path: string;
  readonly document: vscode.TextDocument;
  readonly before: { readonly text: string; readonly bytes: Uint8Array };
  readonly after: { readonly text: string; readonly bytes: Uint8Array };
}

/** The editor takes 100 to 200 ms to notice a change on disk. */
const RELOAD_LIMIT_MS = 1500;
const SPARE_BYTES = 2 ** 20;
const TIDYING = [
  "editor.formatOnSave",
  "files.trimTrailingWhitespace",
  "files.insertFinalNewline",
  "files.trimFinalNewlines",
];

/** Resolves with false, having changed nothing, if the user or another program got to the file first. */
export async function rewrite(change: Rewrite, typing: Typing): Promise<boolean> {
  const { path, document, before, after } = change;
  await catchUp(document, before.text);
  const savesExactly =
    !tidiesOnSave(document) &&
    asBufferHolds(after.text, document) === after.text &&
    (await hasRoom(path, after.bytes));
  if (!(await holds(path, before.bytes)) || document.isDirty) return false;
  return savesExactly && document.getText() === before.text
    ? editAndSave(change, typing)
    : writeBehind(change);
}

async function editAndSave({ path, document, before, after }: Rewrite, typing: Typing): Promise<boolean> {
  const began = performance.now();
  const isUndisturbed = () => !typing.happenedSince(began, document);
  if (!(await editBuffer(document, after.text))) return false;
  // Saving would now write the user's keystroke, or write over another program's change.
  if (!(await holds(path, before.bytes)) || document.getText() !== after.text) {
    if (isUndisturbed()) await isSavedSoon(document);
    return true;
  }

  const saved = (await document.save()) || (await isSavedSoon(document));
  const found = (await loadFile(path))?.bytes;
  if (found?.equals(after.bytes)) return true;
  if (saved) {
    // An extension tidied the file as it was saved.
    if (!document.isDirty && isUndisturbed() && (await storeFile(path, after.bytes, found)))
      await catchUp(document, after.text);
    return true;
  }
  // Other bytes than ours are another program's, or hold a key that was pressed during the save.
  const isCutShort = found?.equals(after.bytes.subarray(0, found.length)) ?? false;
  if (!isCutShort && !found?.equals(before.bytes)) return true;

  if (isCutShort) await storeFile(path, before.bytes, found);
  if (document.getText() === after.text) await editBuffer(document, before.text);
  throw new Error("the editor failed to write it");
}

/** Auto-save may have begun first, and the editor reports a save that it overtakes as failed. */
async function isSavedSoon(document: vscode.TextDocument): Promise<boolean> {
  await until(() => !document.isDirty, vscode.workspace.onDidChangeTextDocument, RELOAD_LIMIT_MS);
  return !document.isDirty;
}

/** Writes the bytes, and lets the editor reload them, which is one undo step too. */
async function writeBehind({ path, document, before, after }: Rewrite): Promise<boolean> {
  if (!(await storeFile(path, after.bytes, before.bytes))) return false;
  if ((await catchUp(document, after.text)) || !document.isDirty) return true;
  // The user began typing into the old text. Their buffer is the file now, and the disk must stay its base.
  await storeFile(path, before.bytes, after.bytes);
  return false;
}

/** Waits for a buffer to be reloaded with the disk's text. Resolves with whether it was. */
async function catchUp(document: vscode.TextDocument, text: string): Promise<boolean> {
  let caughtUp = false;
  const isSettled = () =>
    (caughtUp = document.getText() === asBufferHolds(text, document)) || document.isDirty;
  await until(isSettled, vscode.workspace.onDidChangeTextDocument, RELOAD_LIMIT_MS);
  return caughtUp;
}

function tidiesOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const actions = Object.values(
    settings.get<Record<string, unknown> | null>("editor.codeActionsOnSave") ?? {},
  );
  return TIDYING.some((name) => settings.get(name)) || actions.some((when) => when && when !== "never");
}

/** The editor empties a file before it writes it, which must not be tried on a full disk. */
async function hasRoom(path: string, bytes: Uint8Array): Promise<boolean> {
  const { bavail, bsize } = await statfs(path);
  return bavail * bsize > bytes.length + SPARE_BYTES;
}
