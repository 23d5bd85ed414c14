export interface Job<Result> {
  run(): Promise<Result>;
  readonly urgent?: boolean;
  /** Brief, or quick to give way: nobody is told that they wait for it. */
  readonly isChore?: boolean;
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
  #running: Job<unknown> | undefined;

  /** Whether there is nothing but chores. */
  get isIdle(): boolean {
    const jobs = [this.#running, ...[...this.#waiting].map(({ job }) => job)];
    return jobs.every((job) => !job || job.isChore);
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
    if (this.#running) return;
    const ready = [...this.#waiting].filter(({ job }) => job.isReady?.() ?? true);
    const next = ready.find(({ job }) => job.urgent) ?? ready[0];
    if (!next) return;
    this.#waiting.delete(next);
    this.#running = next.job;
    void next.start().finally(() => {
      this.#running = undefined;
      this.reconsider();
    });
  }
}
