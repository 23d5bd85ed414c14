// Decides when the model's own drafter (an MTP head or DSpark) is worth running. Unlike copying, it takes time before
// the pass, so the decision goes by how often its tokens were accepted and how long it took.
import { bestProfit, type RelativeCosts, typicalTime } from "./draft-length.ts";

/** A token from the model's drafter, with the probability that it is accepted if those before it are. */
export interface Guess {
  readonly token: number;
  readonly probability: number;
}

/** What is assumed of a draft's first token, and how many tries an assumption weighs. It is high, so that it is tested. */
const PRIOR = { acceptance: 0.8, tries: 4 };
/** Measurements fade over about this many passes, so that a drafter which once did badly is tried again. */
const MEMORY_PASSES = 500;
const TIMINGS_KEPT = 9;

interface Tally {
  tries: number;
  accepted: number;
}

export class ModelDraftPolicy {
  /** Indexed by a token's place in the draft. Prose is harder to guess than a tool call, so each has its own. */
  readonly #tallies: Record<"prose" | "calls", Tally[]>;
  /** Indexed by the length of the draft, less one. */
  readonly #timings: { ms: number[]; unusedFor: number }[];
  /** The tokens of the last draft that the reply has not reached yet. */
  #unchecked: { token: number; tally: Tally }[] = [];

  constructor(longestDraft: number) {
    const list = <T>(make: () => T) => Array.from({ length: longestDraft }, make);
    const tally = () => ({ tries: 0, accepted: 0 });
    this.#tallies = { prose: list(tally), calls: list(tally) };
    this.#timings = list(() => ({ ms: [], unusedFor: 0 }));
  }

  /**
   * Returns how many tokens to ask the drafter for, or 0 if copying alone is expected to gain as much. `copied[i]` is
   * the probability that copied token i is accepted if those before it are. Call it once for each pass.
   */
  chooseLength(isProse: boolean, copied: readonly number[], limit: number, costs: RelativeCosts): number {
    this.#fade();
    const acceptance = ratesOf(this.#talliesFor(isProse)).slice(0, limit);
    let best = { length: 0, profit: bestProfit(copied, costs) };
    let cost = 0;
    for (let length = 1; length <= acceptance.length; length++) {
      // A length that has not been timed counts as no slower than the one before it, so that it is tried.
      const ms = typicalTime(this.#timings[length - 1]?.ms ?? []);
      if (ms && costs.plainMs) cost = ms / costs.plainMs;
      const guessed = acceptance.slice(0, length).map((rate, index) => Math.max(rate, copied[index] ?? 0));
      const profit = bestProfit([...guessed, ...copied.slice(length)], costs) - cost;
      if (profit > best.profit) best = { length, profit };
    }
    return best.length;
  }

  /** Notes what the drafter gave when it was asked for `length` tokens, and returns that with its probabilities. */
  record(isProse: boolean, length: number, tokens: Int32Array, ms: number): Guess[] {
    const earlier = this.#timings[length - 1]?.ms ?? [];
    this.#timings[length - 1] = { ms: [...earlier, ms].slice(-TIMINGS_KEPT), unusedFor: 0 };
    this.#unchecked = this.#talliesFor(isProse).flatMap((tally, index) => {
      const token = tokens[index];
      return token === undefined ? [] : { token, tally };
    });
    const rates = ratesOf(this.#talliesFor(isProse));
    return this.#unchecked.map(({ token }, index) => ({ token, probability: rates[index] ?? 0 }));
  }

  /** Scores the last draft against a sampled token, whether or not the pass had that part of the draft. */
  learn(sampled: number): void {
    const next = this.#unchecked.shift();
    if (!next) return;
    next.tally.tries++;
    if (next.token === sampled) next.tally.accepted++;
    else this.#unchecked = [];
  }

  #talliesFor(isProse: boolean): Tally[] {
    return this.#tallies[isProse ? "prose" : "calls"];
  }

  #fade(): void {
    for (const tally of Object.values(this.#tallies).flat()) {
      tally.tries *= 1 - 1 / MEMORY_PASSES;
      tally.accepted *= 1 - 1 / MEMORY_PASSES;
    }
    for (const timing of this.#timings) if (++timing.unusedFor > MEMORY_PASSES) timing.ms = [];
  }
}

/** A later place in the draft is reached less often, and is assumed to do as well as the one before it. */
function ratesOf(tallies: readonly Tally[]): number[] {
  let rate = PRIOR.acceptance;
  return tallies.map(
    ({ tries, accepted }) => (rate = (accepted + rate * PRIOR.tries) / (tries + PRIOR.tries)),
  );
}

/** Chooses between two guesses at one token that were made independently, either of which may be missing. */
export function combine(a: Guess | undefined, b: Guess | undefined): Guess | undefined {
  if (!a || !b) return a ?? b;
  if (a.token === b.token) return { ...a, probability: 1 - (1 - a.probability) * (1 - b.probability) };
  const [likelier, other] = a.probability >= b.probability ? [a, b] : [b, a];
  // They cannot both be right.
  const probability = (likelier.probability * (1 - other.probability)) / (1 - a.probability * b.probability);
  return { ...likelier, probability };
}
