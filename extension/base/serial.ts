/** A queue that runs asynchronous tasks one at a time, in order. A task that fails does not stop the next. */
export class Serial {
  #last: Promise<unknown> = Promise.resolve();

  run<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => undefined);
    return result;
  }

  /** Resolves once every task that has been queued so far is done. */
  async settled(): Promise<void> {
    await this.#last;
  }
}
