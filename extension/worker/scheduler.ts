export interface Job<Result> {
  run(): Promise<Result>;
  readonly urgent?: boolean;
  /** While this is false, later jobs go ahead. */
  readonly isReady?: () => boolean;
  /** Withdraws the job if it has not started, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

interface Waiting {
  readonly job: Job<unknown>;
  start(): Promise<void>;
}

/** Gives the engine to one job at a time, in the order of asking, urgent ones first. */
export class Scheduler {
  readonly #waiting = new Set<Waiting>();
  #busy = false;

  get isIdle(): boolean {
    return !this.#busy && this.#waiting.size === 0;
  }

  run<Result>(job: Job<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const waiting = { job, start: () => job.run().then(resolve, reject) };
      job.signal?.addEventListener("abort", () => {
        if (this.#waiting.delete(waiting)) reject(job.signal?.reason as Error);
      });
      this.#waiting.add(waiting);
      this.reconsider();
    });
  }

  /** To be called when a waiting job may have become ready. */
  reconsider(): void {
    if (this.#busy) return;
    const ready = [...this.#waiting].filter(({ job }) => job.isReady?.() ?? true);
    const next = ready.find(({ job }) => job.urgent) ?? ready[0];
    if (!next) return;
    this.#waiting.delete(next);
    this.#busy = true;
    void next.start().finally(() => {
      this.#busy = false;
      this.reconsider();
    });
  }
}
