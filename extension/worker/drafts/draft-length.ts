// Decides how long a draft should be. Each drafted token makes its forward pass slower, and each accepted one saves
// a pass, so the best length depends on timings that are measured as the engine runs.
export interface PassTiming {
  readonly size: number;
  readonly ms: number;
  /** How many tokens the pass added to the reply: the accepted part of its draft, plus one. */
  readonly generated: number;
  /** How long the model's drafter ran before the pass. */
  readonly draftMs?: number;
}

/** The unit is the time of a warm pass that evaluates a single token. */
export interface RelativeCosts {
  /** The cost of a warm pass, indexed by the length of its draft. */
  readonly byDraftLength: readonly number[];
  /** The extra cost of the first passes after a change of size, for which a GPU must record its work again. */
  readonly warmUp: number;
  /** The recent average cost of a generated token, which is what an accepted draft token saves. */
  readonly token: number;
  /** The unit in milliseconds, once it has been measured. */
  readonly plainMs?: number;
}

/** Older timings are dropped, so that a size which looked slow while the machine was busy is soon tried again. */
const MAX_TIMINGS = 250;
const MEDIAN_WINDOW = 41;
/** Costs are estimated again after this many passes. */
const REESTIMATE_INTERVAL = 8;
/** What one more token adds to a pass until that has been measured. It lies between a GPU's and a CPU's figure. */
const ASSUMED_TOKEN_COST = 0.3;
/** Times that differ by less than this share may differ by chance. */
const NOISE = 0.2;
/** A pass is warm if this many passes of the same size came directly before it. */
export const WARM_UP_PASSES = 2;

/** The unit of cost counts as known while this many of the timings are of plain passes. Two of them are then warm. */
const PLAIN_TIMINGS = WARM_UP_PASSES + 2;

/** Estimates from measured times what a forward pass of each size costs on this device. */
export class PassCostModel {
  readonly #passes: (PassTiming & { isWarm: boolean })[] = [];
  current: RelativeCosts;
  #passesSinceEstimate = 0;

  constructor(longestDraft: number) {
    const byDraftLength = Array.from(
      { length: longestDraft + 1 },
      (_, drafted) => 1 + ASSUMED_TOKEN_COST * drafted,
    );
    this.current = { byDraftLength, warmUp: 0, token: 1 };
  }

  /** If every pass had a draft, nothing would show whether drafts pay. */
  get needsPlainPass(): boolean {
    return this.#passes.filter(({ size }) => size === 1).length < PLAIN_TIMINGS;
  }

  record(pass: PassTiming): void {
    const isWarm = this.#passes.slice(-WARM_UP_PASSES).every(({ size }) => size === pass.size);
    this.#passes.push({ ...pass, isWarm });
    if (this.#passes.length > MAX_TIMINGS) this.#passes.shift();
    if (++this.#passesSinceEstimate < REESTIMATE_INTERVAL) return;
    this.#passesSinceEstimate = 0;
    this.current = this.#estimate() ?? this.current;
  }

  #estimate(): RelativeCosts | undefined {
    const samples = this.current.byDraftLength.map(() => ({ warm: [] as number[], warmUp: [] as number[] }));
    for (const { size, ms, isWarm } of this.#passes) samples[size - 1]?.[isWarm ? "warm" : "warmUp"].push(ms);
    const sizes = samples.map(({ warm, warmUp }) => ({
      warm: typicalTime(warm),
      warmUp: typicalTime(warmUp),
    }));

    const gaps = sizes.flatMap(({ warm, warmUp }) => {
      if (!warm || !warmUp) return [];
      return warmUp > warm * (1 + NOISE) ? warmUp - warm : 0;
    });
    const surcharge = median(gaps) ?? 0;
    const measured = sizes.flatMap(({ warm, warmUp }, drafted) => {
      const ms = warm ?? (warmUp && Math.max(warmUp - surcharge, warmUp / 3));
      return ms ? [{ drafted, ms }] : [];
    });
    const times = interpolate(measured, sizes.length);
    const [plain] = times;
    if (!plain) return undefined;

    const total = (of: (pass: PassTiming) => number) => this.#passes.reduce((sum, pass) => sum + of(pass), 0);
    const perToken =
      total(({ size, draftMs = 0 }) => (times[size - 1] ?? plain * size) + draftMs) /
      total(({ generated }) => generated);
    return {
      byDraftLength: times.map((ms) => ms / plain),
      warmUp: surcharge / plain,
      token: Math.min(1, perToken / plain),
      plainMs: plain,
    };
  }
}

/** Needs two samples, because the first pass of a size may include one-time work such as compiling a kernel. */
export function typicalTime(times: readonly number[]): number | undefined {
  return times.length < 2 ? undefined : median(times.slice(-MEDIAN_WINDOW));
}

function median(numbers: readonly number[]): number | undefined {
  return numbers.toSorted((a, b) => a - b)[(numbers.length - 1) >> 1];
}

/**
 * Fills in a time for the draft lengths that have not been measured. Longer ones get an optimistic estimate so that
 * they are tried: kernels work in tiles, and 8 tokens may cost no more than 6.
 */
function interpolate(measured: readonly { drafted: number; ms: number }[], count: number): number[] {
  const [shortest] = measured;
  if (!shortest) return [];
  const plain = shortest.ms / (1 + ASSUMED_TOKEN_COST * shortest.drafted);
  return Array.from({ length: count }, (_, drafted) => {
    const below = measured.findLast((size) => size.drafted <= drafted) ?? { drafted: 0, ms: plain };
    const above = measured.find((size) => size.drafted > drafted);
    const rise = above ? (above.ms - below.ms) / (above.drafted - below.drafted) : ASSUMED_TOKEN_COST * plain;
    return below.ms + rise * (drafted - below.drafted);
  });
}

/** Returns how many tokens a pass is expected to generate, indexed by the length of its draft. */
function expectedTokens(probabilities: readonly number[], { byDraftLength }: RelativeCosts): number[] {
  let [expected, allAccepted] = [0, 1];
  return byDraftLength.map((_, length) => {
    expected += allAccepted;
    allAccepted *= probabilities[length] ?? 0;
    return expected;
  });
}

/**
 * Returns what a pass is expected to save less what it costs, at the best length for this draft. `probabilities[i]` is
 * the probability that draft token i is accepted if those before it are.
 */
export function bestProfit(probabilities: readonly number[], costs: RelativeCosts): number {
  return Math.max(
    ...expectedTokens(probabilities, costs).map(
      (expected, length) => expected * costs.token - (costs.byDraftLength[length] ?? Infinity),
    ),
  );
}

/** The weight of the latest pass in the moving averages. */
const SMOOTHING = 1 / 24;
/** Another length becomes the default only if its time per token is below this share of the default's. */
const SWITCH_THRESHOLD = 0.95;
/** A draft token that is less likely than this is not worth evaluating on any device. */
const MIN_PROBABILITY = 0.05;

/**
 * Chooses the draft length with the best expected saving. Where a change of pass size is expensive, it keeps to the
 * length that has lately been best, even if the draft must then be padded.
 */
export class DraftLengthPolicy {
  /** For each draft length, the moving average of the tokens that a pass is expected to generate. */
  readonly #gains: number[] = [];
  #defaultLength = 0;

  /** Whether it could pay to extend a draft of `length` by tokens that are at most this likely to be accepted. */
  mayGrow(length: number, probability: number, { byDraftLength, token }: RelativeCosts): boolean {
    if (probability < MIN_PROBABILITY) return false;
    const [sunk = 0, ...longer] = byDraftLength.slice(length);
    return (
      length < this.#defaultLength ||
      longer.some((cost, index) => probability * token * (index + 1) > cost - sunk)
    );
  }

  /** Returns the length to use. The probabilities are as for `bestProfit`. */
  choose(probabilities: readonly number[], costs: RelativeCosts): number {
    const options = expectedTokens(probabilities, costs).map((expected, length) => {
      const cost = costs.byDraftLength[length] ?? Infinity;
      const gain = (this.#gains[length] =
        SMOOTHING * expected + (1 - SMOOTHING) * (this.#gains[length] ?? expected));
      return { length, profit: expected * costs.token - cost, timePerToken: cost / gain };
    });

    const best = options.reduce((a, b) => (b.timePerToken < a.timePerToken ? b : a));
    if (
      best.timePerToken < SWITCH_THRESHOLD * (options[this.#defaultLength]?.timePerToken ?? Infinity) ||
      best.length === 0
    ) {
      this.#defaultLength = best.length;
    }
    const switchCost = costs.warmUp * (1 + WARM_UP_PASSES);
    const net = ({ length, profit }: (typeof options)[number]) =>
      profit - (length === this.#defaultLength ? 0 : switchCost);
    return options.reduce((a, b) => (net(b) > net(a) ? b : a)).length;
  }
}
