import { tmpdir } from "node:os";
import type { Changed, Revision, TextFile, Workspace } from "../../extension/workspace/workspace.ts";

/** One file, whatever it is called, held in memory: for tests and benchmarks that make thousands of edits. */
export class MemoryWorkspace implements Workspace {
  readonly folders = [tmpdir()];
  text: string;

  constructor(text: string) {
    this.text = text;
  }

  read(): Promise<TextFile> {
    return Promise.resolve({ text: this.text });
  }

  change<Result extends Revision>(_path: string, revise: (text: string) => Result): Promise<Changed<Result>> {
    const revision = revise(this.text);
    this.text = revision.text;
    return Promise.resolve({ revision, notes: [] });
  }

  unsaved = () => Promise.resolve([]);
  takeFeedback = () => Promise.resolve([]);
  watchCommand = () => Promise.reject(new Error("The one file is not on disk, where commands run."));
  delete = () => Promise.reject(new Error("The one file cannot be deleted."));
  move = () => Promise.reject(new Error("The one file cannot be moved."));
}
