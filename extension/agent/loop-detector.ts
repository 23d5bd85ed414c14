import { hash } from "node:crypto";
import type { ToolCall } from "../dialects/messages.ts";
import { callSignature } from "../dialects/repetition.ts";

const WARN_AFTER_REPEATS = 2;
const MOST_REPEATS = 4;
const MOST_FAILURES = 8;
/** For results that differ only by the clock. They may be a wait for something, so they get more patience. */
const MOST_REPEATS_BUT_FOR_TIME = 7;
/** Even new output is no progress for ever. */
const MOST_IDENTICAL = 50;
/** These are made to be called until something ends. */
export const MEANT_TO_REPEAT = ["more", "bash_status"];
/** A duration, a time of day, or the number that a command's job and output get. */
const INCIDENTAL = /\d[\d.,]{0,20} ?([nµum]?s|secs?|seconds)\b|\d\d:\d\d:\d\d[\d.]*|\b(output:|job )\d+/g;

export interface Attempt {
  readonly call: ToolCall;
  readonly text: string;
  /** It failed or did not run. A command that ran does not count, whatever its status. */
  readonly wasRefused: boolean;
}

/** Notices a model that goes round in circles. Calls make progress if any of them, or its result, is new. */
export class LoopDetector {
  readonly #exact = new Novelty();
  readonly #timeless = new Novelty();
  readonly #calls = new Novelty();
  #failures = 0;

  /** Takes one reply's calls. Returns a warning for the model if one is due, or throws a message for the user. */
  see(attempts: readonly Attempt[]): string | undefined {
    const repeats = this.#exact.see(attempts.map(({ call, text }) => callSignature(call) + text));
    const ordinary = attempts.filter(({ call }) => !MEANT_TO_REPEAT.includes(call.name));
    const isStuck =
      ordinary.length > 0 &&
      (this.#timeless.see(
        ordinary.map(({ call, text }) => callSignature(call) + text.replace(INCIDENTAL, "")),
      ) === MOST_REPEATS_BUT_FOR_TIME ||
        this.#calls.see(ordinary.map(({ call }) => callSignature(call))) === MOST_IDENTICAL);
    this.#failures = attempts.every(({ wasRefused }) => wasRefused) ? this.#failures + 1 : 0;

    if (repeats === MOST_REPEATS || isStuck)
      throw new Error("Stopped: the model keeps making the same calls, and gets nowhere.");
    if (this.#failures === MOST_FAILURES)
      throw new Error(`Stopped: the model's calls have failed ${MOST_FAILURES} times in a row.`);
    return repeats === WARN_AFTER_REPEATS
      ? "You are repeating calls whose results you have. Do something else, or say what is in your way."
      : undefined;
  }
}

class Novelty {
  readonly #seen = new Set<string>();
  #repeats = 0;

  /** How many times in a row, counting this one, there has been no new text. */
  see(texts: readonly string[]): number {
    const known = this.#seen.size;
    for (const text of texts) this.#seen.add(hash("sha1", text));
    return (this.#repeats = this.#seen.size > known ? 0 : this.#repeats + 1);
  }
}
