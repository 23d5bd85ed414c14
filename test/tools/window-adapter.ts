import { writeFileSync } from "node:fs";
import { Emitter } from "../../extension/base/emitter.ts";
import { DiskAdapter } from "../../extension/workspace/disk-adapter.ts";
import type { FileEvent, FileState, NewContent } from "../../extension/workspace/file-adapter.ts";

/** Stands in for an editor window: the disk, overlaid with unsaved buffers. */
export class WindowAdapter extends DiskAdapter {
  readonly windowId: string;
  readonly buffers = new Map<string, string>();
  readonly #events = new Emitter<FileEvent>();
  readonly onDidChange = this.#events.subscribe;

  constructor(folders: readonly string[], windowId: string) {
    super(folders);
    this.windowId = windowId;
  }

  /** Without a text, reverts the buffer. */
  type(path: string, text?: string): void {
    if (text === undefined) this.buffers.delete(path);
    else this.buffers.set(path, text);
    this.#events.fire({ type: "edited", path });
  }

  save(path: string, text: string): void {
    writeFileSync(path, text);
    this.buffers.delete(path);
    this.#events.fire({ type: "saved", path });
  }

  override async inspect(path: string): Promise<FileState> {
    const file = await super.inspect(path);
    return this.buffers.has(path) ? { ...file, text: this.buffers.get(path), isUnsaved: true } : file;
  }

  override async write(file: FileState, content: NewContent | undefined): Promise<boolean> {
    if (!file.isUnsaved || !content) return super.write(file, content);
    this.buffers.set(file.path, content.text);
    return true;
  }

  override unsaved(): string[] {
    return [...this.buffers.keys()];
  }
}
