import { hash } from "node:crypto";
import type { ToolCall } from "../chat/messages.ts";

const WARN_AFTER_REPEATS = 2;
const MOST_REPEATS = 4;
const MOST_FAILURES = 8;
/** A result that holds a time or a duration is never quite the same, so the calls alone count too. */
const MOST_IDENTICAL = 8;
const MEANT_TO_REPEAT = ["more", "bash_status"];

export interface Attempt {
  readonly call: ToolCall;
  readonly text: string;
  readonly failed: boolean;
}

/** Notices a model that goes round in circles. Calls make progress if any of them, or its result, is new. */
export class Progress {
  readonly #seen = new Set<string>();
  #repeats = 0;
  #failures = 0;
  #identical = { calls: "", count: 0 };

  /** Takes one reply's calls. Returns a warning for the model if one is due, or throws a message for the user. */
  see(attempts: readonly Attempt[]): string | undefined {
    const known = this.#seen.size;
    for (const { call, text } of attempts) this.#seen.add(hash("sha1", gistOf(call) + text));
    this.#repeats = this.#seen.size > known ? 0 : this.#repeats + 1;
    this.#failures = attempts.every(({ failed }) => failed) ? this.#failures + 1 : 0;

    if (this.#repeats === MOST_REPEATS || this.#countIdentical(attempts) === MOST_IDENTICAL)
      throw new Error("Stopped: the model keeps making the same calls, and gets nowhere.");
    if (this.#failures === MOST_FAILURES)
      throw new Error(`Stopped: the model's calls have failed ${MOST_FAILURES} times in a row.`);
    return this.#repeats === WARN_AFTER_REPEATS
      ? "You are repeating calls whose results you have. Do something else, or say what is in your way."
      : undefined;
  }

  #countIdentical(attempts: readonly Attempt[]): number {
    const calls = attempts.map(({ call }) => gistOf(call)).join();
    const goesOn =
      calls === this.#identical.calls && !attempts.some(({ call }) => MEANT_TO_REPEAT.includes(call.name));
    this.#identical = { calls, count: goesOn ? this.#identical.count + 1 : 1 };
    return this.#identical.count;
  }
}

function gistOf(call: ToolCall): string {
  return JSON.stringify([call.name, Object.entries(call.arguments).sort(([a], [b]) => a.localeCompare(b))]);
}
