import { sharedLength } from "./kv-sequence.ts";

/** The evaluation of a request that has yet to be made. It gives way to whatever is asked next. */
export class ReadAhead {
  readonly #stop = new AbortController();
  /** Once it runs: the tokens up to the end of its current pass. */
  #reach: (() => Int32Array) | undefined;
  #isLastPass = false;

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  begin(reach: () => Int32Array): void {
    this.#reach = reach;
  }

  endPass(): void {
    if (this.#isLastPass) this.#stop.abort();
  }

  /** Stops at once, unless the prompt that is `wanted` needs the current pass too. */
  giveWay(wanted: Int32Array | undefined): void {
    const reach = this.#reach?.();
    if (reach && wanted && sharedLength(reach, wanted) === reach.length) this.#isLastPass = true;
    else this.#stop.abort();
  }
}
