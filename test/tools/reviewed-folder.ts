import assert from "node:assert/strict";
import fs from "node:fs";
import type { Disposable } from "../../extension/base/emitter.ts";
import { visiblePart } from "../../extension/review/changes.ts";
import { Review } from "../../extension/review/review.ts";
import type { FileAdapter } from "../../extension/workspace/file-adapter.ts";
import { Caller, numberedLines, replacing } from "./caller.ts";
import { Folder } from "./folder.ts";

export const ORIGINAL = numberedLines(9);
export const THREE_HUNKS = [2, 5, 8].map((line) => replacing(line, `new ${line}`)).join("\n");

/** Returns `ORIGINAL` with these lines changed as `THREE_HUNKS` changes them. */
export function withNew(...lines: number[]): string {
  return lines.reduce((text, line) => text.replace(`line ${line}`, `new ${line}`), ORIGINAL);
}

/** A folder as one window or process sees it: with a review, and with tools that a test calls as a model would. */
export class ReviewedFolder<Adapter extends FileAdapter = FileAdapter> extends Folder {
  readonly home: string;
  readonly adapter: Adapter;
  review: Review;
  model: Caller;
  readonly #disposables: Disposable[] = [];

  constructor(folder: string, home: string, adapter: Adapter) {
    super(folder);
    this.home = home;
    this.adapter = adapter;
    this.review = new Review(home, adapter);
    this.model = new Caller(this.review.workspace);
    this.review.tracker.watch();
  }

  /** Reads a file and edits it, as a model does. */
  async edit(name: string, changes: string, model = this.model): Promise<string> {
    await model.must("read", { path: this.path(name) });
    return model.must("edit", { path: this.path(name), changes });
  }

  /** Creates, deletes, moves and edits files in one turn. It expects `a.txt` to hold `ORIGINAL`. */
  async reshape(): Promise<void> {
    this.write("gone.sh", "\ufeffecho\r\n");
    fs.chmodSync(this.path("gone.sh"), 0o750);
    this.write("image.png", Buffer.from([0, 0, 1, 0]));
    await this.model.must("write", { path: this.path("new/deep/c.txt"), content: "c\n" });
    await this.model.must("delete", { path: this.path("gone.sh") });
    await this.model.must("move", { path: this.path("image.png"), to: this.path("logo.png") });
    await this.edit("a.txt", replacing(2, "new 2"));
    await this.model.must("move", { path: this.path("a.txt"), to: this.path("moved/b.txt") });
    await this.edit("moved/b.txt", replacing(8, "new 8"));
  }

  /** Checks that nothing is left of `reshape`. */
  assertNotReshaped(): void {
    assert.deepEqual(fs.readdirSync(this.folder), ["a.txt", "gone.sh", "image.png"]);
    assert.deepEqual([this.read("a.txt"), this.read("gone.sh")], [ORIGINAL, "\ufeffecho\r\n"]);
    assert.deepEqual([fs.statSync(this.path("gone.sh")).mode & 0o777, this.summaries()], [0o750, []]);
  }

  /** Returns the first line of each pending change, counted from 1. */
  pendingLines(name: string): number[] {
    return this.#changes(name).map((change) => visiblePart(change).start + 1);
  }

  /** Returns a line such as `edited +1 -1` for each file with pending changes. */
  summaries(): string[] {
    return this.review.files().map(({ kind, added, removed }) => `${kind} +${added} -${removed}`);
  }

  async decide(decision: "accept" | "reject", name: string, line: number): Promise<void> {
    await this.review.settled();
    const change = this.#changes(name)[this.pendingLines(name).indexOf(line)];
    assert.ok(change, `nothing is pending at line ${line}`);
    await this.review.operations[decision](this.path(name), change.id);
  }

  async feedback(session = "session"): Promise<string> {
    return (await this.review.workspace.takeFeedback(session)).join("\n");
  }

  /** Starts again with nothing but what was stored. `meanwhile` happens while no review is running. */
  async restart(meanwhile?: () => unknown): Promise<void> {
    await this.#stop();
    await meanwhile?.();
    this.review = new Review(this.home, this.adapter);
    this.model = new Caller(this.review.workspace);
    await this.review.settled();
  }

  disposeOnClose(disposable: Disposable): void {
    this.#disposables.push(disposable);
  }

  async close(): Promise<void> {
    await this.#stop();
    for (const disposable of this.#disposables) disposable.dispose();
  }

  #changes(name: string) {
    return this.review.tracker.at(this.path(name))?.review.changes ?? [];
  }

  async #stop(): Promise<void> {
    this.review.dispose();
    await this.review.settled();
  }
}
