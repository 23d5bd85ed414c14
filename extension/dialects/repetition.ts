// Detects a model that is stuck in a loop within one reply.
import type { ToolCall } from "./messages.ts";

/** How often a passage of up to `longest` tokens has to repeat to count as a loop. */
const PERIODS = [
  { longest: 256, repeats: 10 },
  { longest: 8192, repeats: 4 },
];
/** A reply is ended when it has made the same call this often. */
const MOST_COPIES = 4;

/** Whether at least the last `span` tokens are one passage over and over. */
export function isRepeating(tokens: ArrayLike<unknown>, span: number): boolean {
  let period = 1;
  for (const { longest, repeats } of PERIODS) {
    for (; period <= longest; period++) {
      const from = tokens.length - Math.max(span, period * repeats);
      if (from < 0) continue;
      let at = tokens.length - 1;
      while (at >= from + period && tokens[at] === tokens[at - period]) at--;
      if (at < from + period) return true;
    }
  }
  return false;
}

/** Whether the latest calls are one or two calls over and over. Each is given as a text that identifies it. */
export function areCallsRepeating(calls: readonly string[]): boolean {
  return [1, 2].some((period) => {
    const latest = calls.slice(-period * MOST_COPIES);
    return (
      latest.length === period * MOST_COPIES && latest.every((call, index) => call === latest[index % period])
    );
  });
}

/** Returns a text that is the same for equal calls, whatever the order of their arguments. */
export function callSignature(call: Omit<ToolCall, "id">): string {
  return JSON.stringify([call.name, Object.entries(call.arguments).sort(([a], [b]) => a.localeCompare(b))]);
}
