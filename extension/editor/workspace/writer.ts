import { existsSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import picomatch from "picomatch";
import * as vscode from "vscode";
import { encodeExactly } from "../../workspace/codec.ts";
import { holds, refuseIfReadOnly, refuseImpossibleMove, storeFile } from "../../workspace/disk.ts";
import type { History, Leg } from "../../review/history.ts";
import { globsSwitchedOn } from "../settings.ts";
import { editBuffer } from "./buffer.ts";
import { documentAt, forgetPaths, uriOf } from "./documents.ts";
import type { OpenFile } from "./open-file.ts";
import { codecFor, isAsInspected } from "./open-file.ts";
import { rewrite } from "./saving.ts";
import type { Typing } from "./typing.ts";

/** What it takes to bring a deleted file back as it was. */
export interface Form {
  readonly encoding: string;
  readonly mode?: number;
}

const MADE_FOLDERS = "madeFolders";

export function formOf({ codec, disk }: OpenFile): Form {
  return { encoding: codec.encoding, mode: disk?.mode };
}

/** The only code in the editor that changes users' files: for the agent, for Reject and for Undo. */
export class Writer {
  readonly #history: History;
  readonly #typing: Typing;
  readonly #storage: vscode.Memento;

  constructor(history: History, typing: Typing, storage: vscode.Memento) {
    this.#history = history;
    this.#typing = typing;
    this.#storage = storage;
  }

  /**
   * Gives a file new text, or deletes it. Resolves with false, having changed nothing, if it is no longer
   * as it was inspected. `form` is for a file that does not exist.
   */
  async put(file: OpenFile, text: string | undefined, origin: Leg, form?: Form): Promise<boolean> {
    const { path, disk, buffer } = file;
    if (file.flaw) throw new Error(file.flaw);
    if (text === file.text) return true;
    await refuseIfReadOnly(path);
    refuseIfSetReadOnly(path);

    const { encoding, mode } = file.text === undefined && form ? form : formOf(file);
    const codec = codecFor(path, encoding);
    const after =
      text === undefined
        ? undefined
        : { text, bytes: await encodeExactly(path, text, codec), encoding, mode };
    // Unsaved text may hold what the file's encoding cannot.
    const before = buffer?.isUnsaved
      ? { bytes: Buffer.from(file.text ?? ""), encoding: "utf8", mode }
      : disk && { bytes: disk.bytes, encoding, mode };

    const done = await this.#history.change(origin, path, { before, after }, async () => {
      if (!isAsInspected(file)) return false;
      if (!after) return (await holds(path, disk?.bytes)) && this.#delete(path);
      if (buffer?.isUnsaved) return editBuffer(buffer.document, after.text);
      if (!buffer || !disk)
        return this.#inFolder(path, () => storeFile(path, after.bytes, disk?.bytes, mode));
      const old = { text: file.text ?? "", bytes: disk.bytes };
      return rewrite({ path, document: buffer.document, before: old, after }, this.#typing);
    });
    if (!done && buffer) this.#typing.note(buffer.document);
    return done;
  }

  async move(from: string, to: string, origin: Leg): Promise<void> {
    await refuseImpossibleMove(from, to);
    refuseIfUnsaved(from);
    // Unlike a `WorkspaceEdit`, this does not make other extensions offer to rewrite imports.
    const rename = async () => vscode.workspace.fs.rename(uriOf(from), uriOf(to));
    await this.#history.move(origin, from, to, () => this.#inFolder(to, rename));
    forgetPaths();
    await this.#removeMadeFolders(from);
  }

  async #delete(path: string): Promise<boolean> {
    const edit = new vscode.WorkspaceEdit();
    edit.deleteFile(uriOf(path));
    if (!(await vscode.workspace.applyEdit(edit))) throw new Error("the editor failed to delete it");
    await this.#removeMadeFolders(path);
    return true;
  }

  /** Notes the folders that `create` is about to make, so that they can go again with their last file. */
  async #inFolder<Result>(path: string, create: () => Promise<Result>): Promise<Result> {
    const made = this.#madeFolders();
    for (let folder = dirname(path); !existsSync(folder); folder = dirname(folder)) made.add(folder);
    void this.#storage.update(MADE_FOLDERS, [...made]);
    return create();
  }

  async #removeMadeFolders(path: string): Promise<void> {
    const made = this.#madeFolders();
    for (let folder = dirname(path); made.has(folder); folder = dirname(folder)) {
      // Fails unless the folder is empty.
      await rmdir(folder).catch(() => undefined);
    }
    void this.#storage.update(MADE_FOLDERS, [...made].filter(existsSync));
  }

  #madeFolders(): Set<string> {
    return new Set(this.#storage.get<string[]>(MADE_FOLDERS));
  }
}

export function refuseIfUnsaved(path: string): void {
  if (documentAt(path)?.isDirty)
    throw new Error(`${basename(path)} has unsaved changes. The user must save it first.`);
}

/** The editor enforces these settings only on what goes through a buffer. */
function refuseIfSetReadOnly(path: string): void {
  const uri = uriOf(path);
  const names = [uri.fsPath, vscode.workspace.asRelativePath(uri, false)];
  const isIn = (setting: string) => {
    const globs = globsSwitchedOn(vscode.workspace.getConfiguration("files", uri).get(setting));
    return names.some((name) => picomatch.isMatch(name, globs, { dot: true }));
  };
  if (isIn("readonlyInclude") && !isIn("readonlyExclude"))
    throw new Error(`${basename(path)} is read-only in the editor, by files.readonlyInclude.`);
}
