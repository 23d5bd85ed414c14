export interface Pass {
  readonly size: number;
  readonly ms: number;
  /** The tokens of the reply that it gave. */
  readonly gained: number;
}

/** In units of a steady pass of one token. */
export interface Costs {
  /** Of a steady pass, by the length of its draft. */
  readonly byDraft: readonly number[];
  /** What a pass costs on top while its size is new. A GPU has to record its work anew, and then replays it. */
  readonly unsteady: number;
  /** What a token of a reply has cost lately. That is what a right guess saves. */
  readonly token: number;
}

/** Older passes are forgotten, so that a size which once looked dear gets another try. */
const REMEMBERED_PASSES = 1000;
const SAMPLES = 41;
/** Costs are reckoned anew after this many passes, or after this share of those remembered if that is more. */
const RECKONING = { interval: 8, share: 1 / 32 };
/** What a further token adds to a pass, until that is measured: between a GPU's share and a CPU's. */
const ASSUMED_SHARE = 0.3;
/** Times that differ by less than this share may differ by chance. */
const NOISE = 0.2;
/** A pass is steady after this many of the same size. */
export const WARM_UP_PASSES = 2;

/** What passes cost on this device, measured as it runs. */
export class PassCosts {
  readonly #passes: (Pass & { isSteady: boolean })[] = [];
  #costs: Costs;
  #unreckoned = 0;

  constructor(longestDraft: number) {
    const byDraft = Array.from({ length: longestDraft + 1 }, (_, drafted) => 1 + ASSUMED_SHARE * drafted);
    this.#costs = { byDraft, unsteady: 0, token: 1 };
  }

  get current(): Costs {
    return this.#costs;
  }

  record(pass: Pass): void {
    const isSteady = this.#passes.slice(-WARM_UP_PASSES).every(({ size }) => size === pass.size);
    this.#passes.push({ ...pass, isSteady });
    if (this.#passes.length > REMEMBERED_PASSES) this.#passes.shift();
    if (++this.#unreckoned < Math.max(RECKONING.interval, RECKONING.share * this.#passes.length)) return;
    this.#unreckoned = 0;
    this.#costs = this.#reckon() ?? this.#costs;
  }

  #reckon(): Costs | undefined {
    const samples = this.#costs.byDraft.map(() => ({ steady: [] as number[], unsteady: [] as number[] }));
    for (const { size, ms, isSteady } of this.#passes)
      samples[size - 1]?.[isSteady ? "steady" : "unsteady"].push(ms);
    const sizes = samples.map(({ steady, unsteady }) => ({
      steady: typical(steady),
      unsteady: typical(unsteady),
    }));

    const gaps = sizes.flatMap(({ steady, unsteady }) => {
      if (!steady || !unsteady) return [];
      return unsteady > steady * (1 + NOISE) ? unsteady - steady : 0;
    });
    const surcharge = median(gaps) ?? 0;
    const measured = sizes.flatMap(({ steady, unsteady }, drafted) => {
      const ms = steady ?? (unsteady && Math.max(unsteady - surcharge, unsteady / 3));
      return ms ? [{ drafted, ms }] : [];
    });
    const times = interpolate(measured, sizes.length);
    const [plain] = times;
    if (!plain) return undefined;

    const total = (of: (pass: Pass) => number) => this.#passes.reduce((sum, pass) => sum + of(pass), 0);
    const perToken = total(({ size }) => times[size - 1] ?? plain * size) / total(({ gained }) => gained);
    return {
      byDraft: times.map((ms) => ms / plain),
      unsteady: surcharge / plain,
      token: Math.min(1, perToken / plain),
    };
  }
}

/** The first pass of a size may be slow for reasons of its own, such as compiling a kernel. */
function typical(times: readonly number[]): number | undefined {
  return times.length < 2 ? undefined : median(times.slice(-SAMPLES));
}

function median(numbers: readonly number[]): number | undefined {
  return numbers.toSorted((a, b) => a - b)[(numbers.length - 1) >> 1];
}

/**
 * A time for each length of draft, from those that were measured. A longer one is given the benefit of the
 * doubt, so that it is tried: kernels work in tiles, and 8 tokens may cost no more than 6.
 */
function interpolate(measured: readonly { drafted: number; ms: number }[], count: number): number[] {
  const [shortest] = measured;
  if (!shortest) return [];
  const plain = shortest.ms / (1 + ASSUMED_SHARE * shortest.drafted);
  return Array.from({ length: count }, (_, drafted) => {
    const below = measured.findLast((size) => size.drafted <= drafted) ?? { drafted: 0, ms: plain };
    const above = measured.find((size) => size.drafted > drafted);
    const rise = above ? (above.ms - below.ms) / (above.drafted - below.drafted) : ASSUMED_SHARE * plain;
    return below.ms + rise * (drafted - below.drafted);
  });
}
