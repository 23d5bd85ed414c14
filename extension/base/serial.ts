/** Runs work one piece at a time, in the order that it was asked for. A piece that fails holds up no other. */
export class Serial {
  #last: Promise<unknown> = Promise.resolve();

  run<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => undefined);
    return result;
  }

  /** Resolves once all that has been asked for so far is done. */
  async settled(): Promise<void> {
    await this.#last;
  }
}
