// Finds the entries of a large workspace that may have changed, by calling `lstat` on several threads.
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Entry } from "./entry.ts";

/** With fewer entries, starting threads takes longer than it saves. */
export const MIN_ENTRIES_FOR_THREADS = 3000;
const MAX_THREADS = 4;
const FIELDS = 5;
const BATCH = 256;

/** It is given as text so that it needs no bundle of its own. Each thread takes the next batch until none is left. */
const THREAD_SOURCE = `
const { lstatSync } = require("node:fs");
const { parentPort } = require("node:worker_threads");
const options = { throwIfNoEntry: false };
const paths = [];
parentPort.on("message", ({ kept, added, count, results, next }) => {
  paths.length = kept;
  if (added) for (const path of added.split("\\0")) paths.push(path);
  for (let start; (start = Atomics.add(next, 0, ${BATCH})) < count; )
    for (let index = start; index < Math.min(start + ${BATCH}, count); index++) {
      let stats;
      try {
        stats = lstatSync(paths[index], options);
      } catch {}
      if (!stats) continue;
      const at = index * ${FIELDS};
      results[at] = stats.ctimeMs;
      results[at + 1] = stats.mtimeMs;
      results[at + 2] = stats.size;
      results[at + 3] = stats.ino;
      results[at + 4] = stats.mode;
    }
  parentPort.postMessage(undefined);
});`;

export class StatScanner {
  readonly #threads: Worker[] = [];
  #warmingUp: Promise<unknown> | undefined;
  /** The list whose paths the threads have, and how long it was then. */
  #sent: { readonly entries: readonly Entry[]; readonly count: number } | undefined;

  /** Leaves out entries that are sure to be unchanged. Between two calls with one list, that list may only grow. */
  async suspects(entries: readonly Entry[]): Promise<readonly Entry[]> {
    if (entries.length < MIN_ENTRIES_FOR_THREADS) return entries;
    try {
      await this.#warmingUp;
      const results = await this.#statAll(entries, entries.length);
      return entries.filter((entry, index) => {
        const at = index * FIELDS;
        return (
          entry.ctimeMs !== results[at] ||
          entry.mtimeMs !== results[at + 1] ||
          entry.size !== results[at + 2] ||
          entry.ino !== results[at + 3] ||
          entry.mode !== results[at + 4]
        );
      });
    } catch {
      // Without threads, the caller checks every entry itself.
      this.close();
      return entries;
    }
  }

  /** Starts the threads in the background, so that the first scan is as quick as the later ones. */
  warmUp(entries: readonly Entry[]): void {
    if (entries.length >= MIN_ENTRIES_FOR_THREADS)
      this.#warmingUp = this.#statAll(entries, 0).catch(() => this.close());
  }

  close(): void {
    for (const thread of this.#threads.splice(0)) void thread.terminate();
    this.#sent = undefined;
  }

  /** Sends the threads the paths that they lack, and has them check the first `count`. */
  async #statAll(entries: readonly Entry[], count: number): Promise<Float64Array> {
    while (this.#threads.length < Math.min(availableParallelism(), MAX_THREADS))
      this.#threads.push(
        new Worker(THREAD_SOURCE, { eval: true, execArgv: [] }).on("error", () => undefined),
      );
    const kept = this.#sent?.entries === entries ? this.#sent.count : 0;
    this.#sent = { entries, count: entries.length };
    const added = entries
      .slice(kept)
      .map(({ path }) => path)
      .join("\0");
    const results = new Float64Array(new SharedArrayBuffer(count * FIELDS * 8));
    const next = new Int32Array(new SharedArrayBuffer(4));
    await Promise.all(
      this.#threads.map(async (thread) => {
        thread.ref();
        thread.postMessage({ kept, added, count, results, next });
        await once(thread, "message");
        thread.unref();
      }),
    );
    return results;
  }
}
