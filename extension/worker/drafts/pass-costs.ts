interface Pass {
  readonly size: number;
  readonly ms: number;
  /** The tokens of the reply that it gave. */
  readonly gained: number;
}

/** Older passes are forgotten, so that a size which once looked dear gets another try. */
const REMEMBERED_PASSES = 400;
const SAMPLES_PER_SIZE = 5;
const RECKONING_INTERVAL = 4;
/** What a further token adds to a pass, until that is measured: between a GPU's share and a CPU's. */
const ASSUMED_SHARE = 0.3;

/** What passes cost on this device, measured as it runs, and so how many tokens are worth drafting. */
export class PassCosts {
  readonly #passes: Pass[] = [];
  readonly #longestDraft: number;
  /** By the length of the draft, in units of a pass without one. */
  #costs: number[];
  /** What a token of a reply has cost lately, in the same units. That is what a right guess saves. */
  #tokenWorth = 1;
  #unreckoned = 0;

  constructor(longestDraft: number) {
    this.#longestDraft = longestDraft;
    this.#costs = Array.from({ length: longestDraft + 1 }, (_, drafted) => 1 + ASSUMED_SHARE * drafted);
  }

  record(pass: Pass): void {
    this.#passes.push(pass);
    if (this.#passes.length > REMEMBERED_PASSES) this.#passes.shift();
    if (++this.#unreckoned >= RECKONING_INTERVAL) this.#reckon();
  }

  /** How many guesses to draft, given each one's chance of being right along with all before it. */
  bestLength(chances: readonly number[]): number {
    let best = { length: 0, profit: 0 };
    let expected = 0;
    for (const [index, chance] of chances.slice(0, this.#longestDraft).entries()) {
      expected += chance;
      const profit = expected * this.#tokenWorth - ((this.#costs[index + 1] ?? Infinity) - 1);
      if (profit > best.profit) best = { length: index + 1, profit };
    }
    return best.length;
  }

  #reckon(): void {
    this.#unreckoned = 0;
    const measured = this.#costs.flatMap((_, drafted) => {
      const times = this.#passes.filter(({ size }) => size === drafted + 1).map(({ ms }) => ms);
      // The first pass of a size may be slow for reasons of its own, such as compiling a kernel.
      const latest = times.slice(-SAMPLES_PER_SIZE).sort((a, b) => a - b);
      return latest.length < 2 ? [] : [{ drafted, ms: latest[(latest.length - 1) >> 1] ?? 0 }];
    });
    const [shortest] = measured;
    const longest = measured.at(-1);
    if (!shortest || !longest) return;

    const slope =
      longest === shortest
        ? (ASSUMED_SHARE * shortest.ms) / (1 + ASSUMED_SHARE * shortest.drafted)
        : Math.max(0, longest.ms - shortest.ms) / (longest.drafted - shortest.drafted);
    const times = this.#costs.map((_, drafted) => {
      const below = measured.findLast((size) => size.drafted <= drafted) ?? shortest;
      const above = measured.find((size) => size.drafted >= drafted) ?? longest;
      const rise = above === below ? slope : (above.ms - below.ms) / (above.drafted - below.drafted);
      return Math.max(below.ms + rise * (drafted - below.drafted), below.ms / (1 + below.drafted));
    });
    const plain = times[0] ?? 1;
    this.#costs = times.map((ms) => ms / plain);

    const sum = (of: (pass: Pass) => number) => this.#passes.reduce((total, pass) => total + of(pass), 0);
    this.#tokenWorth = Math.min(
      1,
      sum(({ size }) => this.#costs[size - 1] ?? size) / sum(({ gained }) => gained),
    );
  }
}
