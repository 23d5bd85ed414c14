import { hash } from "node:crypto";
import type { ToolCall } from "../dialects/messages.ts";
import { callSignature } from "../dialects/repetition.ts";

const WARN_AFTER_REPEATS = 2;
const MOST_REPEATS = 4;
const MOST_FAILURES = 8;
/** The limit for results that differ only in times and ids. It is higher, since the model may be polling. */
const MOST_POLLS = 7;
/** The limit for making the same calls, even if their output is new each time. */
const MOST_SAME_CALLS = 50;
/** These tools are meant to be called again and again, until a file or a job ends. */
export const MEANT_TO_REPEAT = ["more", "bash_status"];
/** A duration, a time of day, or the number that a command's job and output get. */
const TIMES_AND_IDS = /\d[\d.,]{0,20} ?([nµum]?s|secs?|seconds)\b|\d\d:\d\d:\d\d[\d.]*|\b(output:|job )\d+/g;

export interface Attempt {
  readonly call: ToolCall;
  readonly text: string;
  /** It failed or did not run. A command that ran does not count, whatever its status. */
  readonly wasRefused: boolean;
}

/** Notices a model that is stuck in a loop. A reply makes progress if any of its calls, or a result, is new. */
export class LoopDetector {
  readonly #results = new RepeatCounter();
  readonly #resultsWithoutTimes = new RepeatCounter();
  readonly #calls = new RepeatCounter();
  #failures = 0;

  /** Takes one reply's calls. Returns a warning for the model if one is due, or throws a message for the user. */
  check(attempts: readonly Attempt[]): string | undefined {
    const repeats = this.#results.count(attempts.map(({ call, text }) => callSignature(call) + text));
    const ordinary = attempts.filter(({ call }) => !MEANT_TO_REPEAT.includes(call.name));
    const isStuck =
      ordinary.length > 0 &&
      (this.#resultsWithoutTimes.count(
        ordinary.map(({ call, text }) => callSignature(call) + text.replace(TIMES_AND_IDS, "")),
      ) === MOST_POLLS ||
        this.#calls.count(ordinary.map(({ call }) => callSignature(call))) === MOST_SAME_CALLS);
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

/** Counts the replies in a row that had only texts which it has seen before. */
class RepeatCounter {
  readonly #seen = new Set<string>();
  #repeats = 0;

  count(texts: readonly string[]): number {
    const known = this.#seen.size;
    for (const text of texts) this.#seen.add(hash("sha1", text));
    return (this.#repeats = this.#seen.size > known ? 0 : this.#repeats + 1);
  }
}
