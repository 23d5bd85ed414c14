import { rm } from "node:fs/promises";
import { basename } from "node:path";
import { decodeFile, encodeExactly } from "../workspace/codec.ts";
import { loadFile, moveFile, refuseIfReadOnly, refuseImpossibleMove, storeFile } from "../workspace/disk.ts";
import { History } from "./history.ts";
import { dataHome } from "../base/paths.ts";
import type { Changed, ChangeRequest, Revision, TextFile, Workspace } from "../workspace/workspace.ts";
import { unicodeCodec } from "../workspace/unicode.ts";

/** The files of one folder, as they are on disk. */
export class DiskWorkspace implements Workspace {
  readonly folders: readonly string[];
  readonly #history: History;

  constructor(folder: string, home = dataHome()) {
    this.folders = [folder];
    this.#history = new History(home);
  }

  async read(path: string): Promise<TextFile | undefined> {
    return (await load(path)).file;
  }

  unsaved(): Promise<string[]> {
    return Promise.resolve([]);
  }

  async change<Result extends Revision>(
    path: string,
    revise: (text: string | undefined) => Result,
    { origin, signal }: ChangeRequest,
  ): Promise<Changed<Result>> {
    for (;;) {
      signal.throwIfAborted();
      await refuseIfReadOnly(path);
      const { file, before, codec } = await load(path);
      if (file?.flaw) throw new Error(file.flaw);
      const revision = revise(file?.text);
      const after = { bytes: await encodeExactly(path, revision.text, codec), encoding: codec.encoding };
      const store = () => storeFile(path, after.bytes, before?.bytes);
      if (
        revision.text === file?.text ||
        (await this.#history.change(origin, path, { before, after }, store))
      )
        return { revision, remarks: [] };
    }
  }

  async delete(path: string, { origin }: ChangeRequest): Promise<void> {
    await refuseIfReadOnly(path);
    const { file, before } = await load(path);
    if (!file) throw new Error(`${basename(path)} does not exist.`);
    if (file.flaw) throw new Error(file.flaw);
    await this.#history.change(origin, path, { before }, () => rm(path).then(() => true));
  }

  async move(from: string, to: string, { origin }: ChangeRequest): Promise<void> {
    await refuseImpossibleMove(from, to);
    await this.#history.move(origin, from, to, () => moveFile(from, to));
  }

  takeFeedback(): Promise<string[]> {
    return Promise.resolve([]);
  }
}

async function load(path: string) {
  const found = await loadFile(path);
  const codec = unicodeCodec(found?.bytes);
  if (!found) return { codec };
  return {
    codec,
    file: await decodeFile(path, found.bytes, codec),
    before: { ...found, encoding: codec.encoding },
  };
}
