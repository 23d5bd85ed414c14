import type { Outputs } from "../outputs.ts";
import { Job, type JobRequest } from "./job.ts";

const MAX_RUNNING = 16;

/** The commands of one session. They may outlive their turn, but not the window. */
export class Jobs {
  /** Is called whenever a job begins or ends. */
  onChange: ((running: number) => void) | undefined;
  readonly #outputs: Outputs;
  readonly #jobs = new Map<number, Job>();

  constructor(outputs: Outputs) {
    this.#outputs = outputs;
  }

  get running(): Job[] {
    return [...this.#jobs.values()].filter(({ state }) => state.isRunning);
  }

  start(request: JobRequest): Job {
    if (this.running.length >= MAX_RUNNING)
      throw new Error(`Too many jobs. Stop one first. ${this.#describeRunning()}`);
    const job = new Job(request, this.#outputs.create());
    this.#jobs.set(job.id, job);
    const notify = () => this.onChange?.(this.running.length);
    notify();
    void job.ended.then(notify);
    return job;
  }

  get(id: number): Job {
    const job = this.#jobs.get(id);
    if (!job) throw new Error(`There is no job ${id}. ${this.#describeRunning()}`);
    return job;
  }

  async stopAll(): Promise<void> {
    await Promise.all(this.running.map((job) => job.stop()));
  }

  #describeRunning(): string {
    return `Running: ${this.running.map(({ id }) => id).join(", ") || "none"}.`;
  }
}
