/** A rate over less time than this is mostly noise. */
const SETTLING_MS = 1000;

/** How fast an amount grows, since it was first reported. */
export class Pace {
  #first: { amount: number; time: number } | undefined;

  perSecond(amount: number, time = Date.now()): number | undefined {
    this.#first ??= { amount, time };
    const elapsed = time - this.#first.time;
    const gain = amount - this.#first.amount;
    return elapsed >= SETTLING_MS && gain > 0 ? (gain / elapsed) * 1000 : undefined;
  }

  secondsLeft(amount: number, total: number, time = Date.now()): number | undefined {
    const rate = this.perSecond(amount, time);
    return rate && (total - amount) / rate;
  }
}
