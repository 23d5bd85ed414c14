/// <reference lib="es2024.arraybuffer" />
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf, whyNotWritten } from "../base/errors.ts";
import type { ReplyRequest } from "../models/model.ts";
import { journalPath, KV_SUFFIX, kvPath, prefixesFolder } from "../sessions/files.ts";
import type { KvMaker, KvState } from "./kv-file.ts";
import { KvReader, writeKvFile } from "./kv-file.ts";
import { makeRoom } from "./disk-budget.ts";
import type { Prompt } from "./prompt.ts";
import type { KvSequence } from "./kv-sequence.ts";

/** A larger state is read only once the one on its way out has left memory. */
const LARGEST_SECOND_COPY = 1 << 30;

/** Moves the timeline's state to and from the disk, as sessions take turns on it. */
export class StateCache {
  /** Bytes that all KV files may take together. */
  budget = Infinity;
  readonly #home: string;
  readonly #maker: KvMaker;
  readonly #timeline: KvSequence;
  /** Whose state is live, and since when it has differed from their file. */
  #live: { session: string; unsavedSince?: number } | undefined;
  #writing = Promise.resolve();
  #writingTo: string | undefined;
  #shortfall: string | undefined;
  #failure: string | undefined;

  constructor(home: string, maker: KvMaker, timeline: KvSequence) {
    this.#home = home;
    this.#maker = maker;
    this.#timeline = timeline;
  }

  get unsavedForMs(): number {
    return performance.now() - (this.#live?.unsavedSince ?? Infinity);
  }

  holds(session: string): boolean {
    return this.#live?.session === session;
  }

  /** Makes the timeline the longest beginning of `prompt` that can be had without evaluating. */
  async prepare({ session, forkedFrom }: ReplyRequest, prompt: Prompt): Promise<void> {
    if (!this.holds(session)) {
      const continuesLive = forkedFrom !== undefined && this.holds(forkedFrom);
      await this.save();
      this.#live = { session };
      const whyNot = await this.#restoreIfBetter(kvPath(this.#home, session), prompt);
      if (whyNot && forkedFrom && !continuesLive)
        await this.#restoreIfBetter(kvPath(this.#home, forkedFrom), prompt);
      this.#shortfall = whyNot ?? "its state was last saved at an earlier point";
    }
    if (this.#timeline.reusable(prompt.tokens) < prompt.prefixLength) {
      await this.#restoreIfBetter(this.#prefixPath(prompt), prompt);
    }
    await this.#timeline.rewindFor(prompt.tokens);
  }

  /** Once after the live session has changed: why its state falls short of its conversation, if it does. */
  takeShortfall(): string | undefined {
    const shortfall = this.#shortfall;
    this.#shortfall = undefined;
    return shortfall;
  }

  markUnsaved(): void {
    // A session that has yet to begin has no file.
    if (this.#live?.session) this.#live.unsavedSince ??= performance.now();
  }

  /** Copies the live session's state. It is written while the engine goes on. */
  async save(evenIfStripped = false): Promise<void> {
    const live = this.#live;
    if (!live?.session || this.#timeline.length === 0) return;
    const { session, unsavedSince } = live;
    const path = kvPath(this.#home, session);
    if (unsavedSince === undefined && (!evenIfStripped || existsSync(path))) return;
    live.unsavedSince = undefined;
    await this.#write(path, async (isWritten) => {
      if (!isWritten) live.unsavedSince ??= performance.now();
      // The session may have been deleted meanwhile.
      if (!existsSync(journalPath(this.#home, session))) await rm(path, { force: true });
    });
  }

  /** For when the timeline holds the prompt's prefix and no more. */
  savePrefix(prompt: Prompt): Promise<void> {
    return this.#write(this.#prefixPath(prompt));
  }

  /** Lets a session's file stay deleted, until its state changes again. */
  async forget(session: string): Promise<void> {
    if (this.holds(session)) this.#live = { session };
    await this.#writing;
  }

  flush(): Promise<void> {
    return this.#writing;
  }

  /** Why a write failed, once. */
  takeFailure(): string | undefined {
    const failure = this.#failure;
    this.#failure = undefined;
    return failure;
  }

  /** Resolves once the state is copied. One write runs at a time, so memory holds one copy on its way out. */
  async #write(path: string, afterwards?: (isWritten: boolean) => Promise<void>): Promise<void> {
    const copied = this.#writing.then(() => this.#timeline.export());
    const store = async (saved: KvState) => {
      const size = saved.checkpoints.reduce((sum, { state }) => sum + state.length, saved.state.length);
      try {
        await makeRoom(this.#home, path, size, this.budget);
        await writeKvFile(path, this.#maker, saved);
        this.#failure = undefined;
        return true;
      } finally {
        free(saved.state);
      }
    };
    const fail = (error: unknown) => {
      this.#failure = `The model's state was not saved: ${whyNotWritten(error)}. The conversation is safe, but resuming it will take longer.`;
      return false;
    };
    this.#writingTo = path;
    this.#writing = copied
      .then(store)
      .catch(fail)
      .then((isWritten) => afterwards?.(isWritten))
      .catch(console.error);
    await Promise.allSettled([copied]);
  }

  /** Resolves with why the file is not used, unless it is or the live state is as good. */
  async #restoreIfBetter(path: string, { tokens: target }: Prompt): Promise<string | undefined> {
    if (path === this.#writingTo) await this.#writing;
    try {
      return await KvReader.open(path, async (reader, header) => {
        if (header.model !== this.#maker.model) return "its saved state belongs to another model";
        if (header.build !== this.#maker.build)
          return "its saved state comes from another version of the engine";
        const tokens = await reader.tokens(header);
        const reusable = this.#timeline.reusable(target, { tokens, checkpoints: header.checkpoints });
        if (reusable <= this.#timeline.reusable(target)) return undefined;

        if (header.stateSize > LARGEST_SECOND_COPY) await this.#writing;
        const states = await reader.states(header);
        await this.#timeline.import({ tokens, ...states });
        free(states.state);
        await utimes(path, new Date(), new Date()).catch(() => undefined);
        return undefined;
      });
    } catch (error) {
      return hasCode(error, "ENOENT")
        ? "it has no saved state"
        : `its saved state is unusable (${messageOf(error).trim()})`;
    }
  }

  #prefixPath({ tokens, prefixLength }: Prompt): string {
    const hash = createHash("sha1")
      .update(JSON.stringify(this.#maker))
      .update(tokens.subarray(0, prefixLength));
    return join(prefixesFolder(this.#home), hash.digest("hex") + KV_SUFFIX);
  }
}

/** Gives gigabytes back now, and not when the garbage collector gets to them. */
function free(bytes: Uint8Array<ArrayBuffer>): void {
  bytes.buffer.transfer(0);
}
