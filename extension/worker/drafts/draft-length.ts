import type { Costs } from "./pass-costs.ts";
import { WARM_UP_PASSES } from "./pass-costs.ts";

/** The weight of the latest pass in the running gains. */
const RECENCY = 1 / 24;
/** Another length must promise this much of the time per token before it becomes the usual one. */
const WORTH_A_CHANGE = 0.95;
/** No device makes a guess worth its place at a lower chance. */
const FAINTEST_CHANCE = 0.05;

/**
 * Chooses how many tokens to draft: as many as are expected to save more than they cost. Where changing a pass's
 * size is dear, it keeps to the length that has lately been best, even with nothing to fill it with.
 */
export class DraftLength {
  /** The tokens that a pass would lately have given, by the length of its draft. */
  readonly #gains: number[] = [];
  #usual = 0;

  /** Whether a draft of `length` could gain from more guesses, none of which is likelier than `chance`. */
  mayGrow(length: number, chance: number, { byDraft, token }: Costs): boolean {
    if (chance < FAINTEST_CHANCE) return false;
    const [sunk = 0, ...longer] = byDraft.slice(length);
    return length < this.#usual || longer.some((cost, index) => chance * token * (index + 1) > cost - sunk);
  }

  /** `chances` has each guess's chance of being right along with all before it. */
  choose(chances: readonly number[], costs: Costs): number {
    let expected = 1;
    const options = costs.byDraft.map((cost, length) => {
      expected += chances[length - 1] ?? 0;
      const gain = (this.#gains[length] =
        RECENCY * expected + (1 - RECENCY) * (this.#gains[length] ?? expected));
      return { length, profit: expected * costs.token - cost, timePerToken: cost / gain };
    });

    const best = options.reduce((a, b) => (b.timePerToken < a.timePerToken ? b : a));
    if (
      best.timePerToken < WORTH_A_CHANGE * (options[this.#usual]?.timePerToken ?? Infinity) ||
      best.length === 0
    ) {
      this.#usual = best.length;
    }
    const detour = costs.unsteady * (1 + WARM_UP_PASSES);
    const net = ({ length, profit }: (typeof options)[number]) =>
      profit - (length === this.#usual ? 0 : detour);
    return options.reduce((a, b) => (net(b) > net(a) ? b : a)).length;
  }
}
