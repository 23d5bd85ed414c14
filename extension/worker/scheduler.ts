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

  /** Whether nothing but chores is running or could start. */
  get isIdle(): boolean {
    return [this.#running, ...this.#ready().map(({ job }) => job)].every((job) => !job || job.isChore);
  }

  run<Result>(job: Job<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const withdraw = () => {
        this.#waiting.delete(waiting);
        reject(job.signal?.reason as Error);
      };
      const start = () => {
        job.signal?.removeEventListener("abort", withdraw);
        return job.run().then(resolve, reject);
      };
      const waiting = { job, start };
      job.signal?.addEventListener("abort", withdraw, { once: true });
      this.#waiting.add(waiting);
      this.reconsider();
    });
  }

  /** To be called when a waiting job may have become ready. */
  reconsider(): void {
    if (this.#running) return;
    const ready = this.#ready();
    const next = ready.find(({ job }) => job.urgent) ?? ready[0];
    if (!next) return;
    this.#waiting.delete(next);
    this.#running = next.job;
    void next.start().finally(() => {
      this.#running = undefined;
      this.reconsider();
    });
  }

  #ready(): Waiting[] {
    return [...this.#waiting].filter(({ job }) => job.isReady?.() ?? true);
  }
}
