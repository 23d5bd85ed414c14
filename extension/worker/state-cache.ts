/// <reference lib="es2024.arraybuffer" />
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf, whyNotWritten } from "../errors.ts";
import type { ReplyRequest } from "../models/model.ts";
import { journalPath, KV_SUFFIX, kvPath, prefixesFolder } from "../sessions/files.ts";
import type { KvMaker } from "../sessions/kv-file.ts";
import { KvReader, writeKvFile } from "../sessions/kv-file.ts";
import { makeRoom } from "./disk-budget.ts";
import type { Prompt } from "./prompt.ts";
import type { Timeline } from "./timeline.ts";

/** Moves the timeline's state to and from the disk, as sessions take turns on it. */
export class StateCache {
  /** Bytes that all KV files may take together. */
  budget = Infinity;
  readonly #home: string;
  readonly #maker: KvMaker;
  readonly #timeline: Timeline;
  /** Whose state is live, and since when it has differed from their file. */
  #live: { session: string; unsavedSince?: number } | undefined;
  #writing = Promise.resolve();
  #writingTo: string | undefined;
  #shortfall: string | undefined;
  #failure: string | undefined;

  constructor(home: string, maker: KvMaker, timeline: Timeline) {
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
      await this.save();
      this.#live = { session };
      const whyNot = await this.#restoreIfBetter(kvPath(this.#home, session), prompt);
      if (whyNot && forkedFrom) await this.#restoreIfBetter(kvPath(this.#home, forkedFrom), prompt);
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
  async save(): Promise<void> {
    if (this.#live?.unsavedSince === undefined || this.#timeline.length === 0) return;
    const { session } = this.#live;
    this.#live = { session };
    await this.#write(kvPath(this.#home, session), () => existsSync(journalPath(this.#home, session)));
  }

  /** For when the timeline holds the prompt's prefix and no more. */
  savePrefix(prompt: Prompt): Promise<void> {
    return this.#write(this.#prefixPath(prompt), () => true);
  }

  /** Lets a session's file stay deleted, until the session is used again. */
  async forget(session: string): Promise<void> {
    if (this.holds(session)) this.#live = undefined;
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

  async #write(path: string, isWanted: () => boolean): Promise<void> {
    // One at a time, so that memory holds at most one copy on its way out.
    await this.#writing;
    const fail = (error: unknown) => {
      this.#failure = `The model's state was not saved: ${whyNotWritten(error)}. The conversation is safe, but resuming it will take longer.`;
    };
    const saved = await this.#timeline.export().catch(fail);
    if (!saved) return;
    const size = saved.checkpoints.reduce((sum, { state }) => sum + state.length, saved.state.length);
    this.#writing = makeRoom(this.#home, path, size, this.budget)
      .then(() => writeKvFile(path, this.#maker, saved))
      .then(() => (isWanted() ? undefined : rm(path, { force: true })))
      .catch(fail)
      .finally(() => {
        free(saved.state);
      });
    this.#writingTo = path;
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
