import type { Engine, Scope } from "../../native/ds4.d.ts";
import type { KvState } from "./kv-file.ts";
import type { Checkpoint } from "./checkpoints.ts";
import { LANDMARK_LIMIT, withCheckpoint } from "./checkpoints.ts";

export interface Prefill {
  readonly tokens: Int32Array;
  readonly landmarks: readonly number[];
  /** How far to go. Logits are kept only at the very end of `tokens`. */
  readonly until: number;
  readonly signal: AbortSignal;
  /** Called with the new length after each pass. */
  readonly onPass: (length: number) => Promise<void> | void;
}

/** The engine's state: which tokens it holds, and the points that it can go back to. */
export class KvSequence {
  readonly #engine: Engine;
  readonly #batchSize: number;
  #tokens: number[] = [];
  #checkpoints: Checkpoint[] = [];

  constructor(engine: Engine, batchSize: number) {
    this.#engine = engine;
    this.#batchSize = batchSize;
  }

  get length(): number {
    return this.#tokens.length;
  }

  /** How many of `target`'s tokens need no work, starting from the live state or from a saved one. */
  reusable(
    target: Int32Array,
    saved?: { tokens: Int32Array; checkpoints: readonly { length: number }[] },
  ): number {
    const { tokens, checkpoints } = saved ?? { tokens: this.#tokens, checkpoints: this.#checkpoints };
    const shared = sharedLength(tokens, target);
    if (shared === tokens.length || this.#engine.truncatesAnywhere) return shared;
    return checkpoints.findLast(({ length }) => length <= shared)?.length ?? 0;
  }

  /** Goes back until the state is a beginning of `target`, and no further than it must. */
  async rewindFor(target: Int32Array): Promise<void> {
    const shared = sharedLength(this.#tokens, target);
    if (shared > 0 && this.#engine.truncate(shared)) this.#keep(shared);
    else await this.#restoreCheckpoint(shared);
  }

  /** Evaluates the rest of `tokens`. Returns false if it was stopped first. */
  async prefill({ tokens, landmarks, until, signal, onPass }: Prefill): Promise<boolean> {
    const stops = [...new Set([...landmarks.slice(0, 1), ...landmarks.slice(1 - LANDMARK_LIMIT)])];
    // Only a read-ahead stops short of the end, which the user may still change.
    const isUnsent = until < tokens.length;
    while (this.length < until && !signal.aborted) {
      // An interrupted pass spoils the state, so each one starts from a checkpoint.
      await this.checkpoint(stops.includes(this.length), isUnsent);
      const stop = stops.find((landmark) => landmark > this.length) ?? tokens.length;
      const end = Math.min(stop, until, this.length + this.#batchSize);
      if (await this.evaluate(tokens.subarray(this.length, end), end === tokens.length ? 1 : 0, signal))
        await onPass(end);
    }
    return this.length >= until;
  }

  /** One pass. If it does not finish, the state is that of the latest checkpoint. */
  async evaluate(tokens: Int32Array, outputs: number, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return false;
    const interrupt = () => {
      this.#engine.interrupt();
    };
    signal?.addEventListener("abort", interrupt);
    let finished = false;
    try {
      finished = await this.#engine.evaluate(tokens, outputs);
      return finished;
    } finally {
      signal?.removeEventListener("abort", interrupt);
      if (finished) this.#tokens.push(...tokens);
      else if (!this.#engine.truncatesAnywhere) await this.#restoreCheckpoint(this.length);
    }
  }

  /** Takes back the end of the last pass. */
  dropLast(count: number): void {
    if (!this.#engine.truncate(this.length - count)) throw new Error(`${count} tokens cannot be taken back.`);
    this.#keep(this.length - count);
  }

  async checkpoint(isLandmark = false, isUnsent = false): Promise<void> {
    const { length } = this;
    if (this.#engine.truncatesAnywhere || length === 0) return;
    const latest = this.#checkpoints.at(-1);
    if (latest?.length === length && (latest.isLandmark || !isLandmark)) return;
    const state = await this.#copy("checkpoint");
    this.#checkpoints = withCheckpoint(this.#checkpoints, { length, isLandmark, state }, isUnsent);
    // A restore packs V4's attention window anew, which changes how later sums round. Going on from the
    // packed form makes a later return here, or a restore from disk, exact to the bit.
    await this.#restoreCheckpoint(length);
  }

  async export(): Promise<KvState> {
    return {
      tokens: Int32Array.from(this.#tokens),
      checkpoints: this.#checkpoints,
      state: await this.#copy("whole"),
    };
  }

  /** If it fails, the timeline is empty. */
  async import({ tokens, checkpoints, state }: KvState): Promise<void> {
    this.#keep(0);
    await this.#engine.restoreState("whole", state, tokens.length);
    this.#tokens = Array.from(tokens);
    this.#checkpoints = [...checkpoints];
  }

  async #restoreCheckpoint(atMost: number): Promise<void> {
    const checkpoint = this.#checkpoints.findLast(({ length }) => length <= atMost);
    try {
      await (checkpoint
        ? this.#engine.restoreState("checkpoint", checkpoint.state, checkpoint.length)
        : this.#engine.clear());
    } catch (error) {
      this.#keep(0);
      throw error;
    }
    this.#keep(checkpoint?.length ?? 0);
  }

  #keep(length: number): void {
    this.#tokens.length = length;
    this.#checkpoints = this.#checkpoints.filter((checkpoint) => checkpoint.length <= length);
  }

  async #copy(scope: Scope): Promise<Uint8Array<ArrayBuffer>> {
    const state = new Uint8Array(this.#engine.stateSize(scope));
    await this.#engine.saveState(scope, state);
    return state;
  }
}

/** No state holds logits, so the target's last token never counts: it has to be evaluated. */
export function sharedLength(tokens: ArrayLike<number>, target: Int32Array): number {
  const limit = Math.min(tokens.length, target.length - 1);
  let length = 0;
  while (length < limit && tokens[length] === target[length]) length++;
  return length;
}
