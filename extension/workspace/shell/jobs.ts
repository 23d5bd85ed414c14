import { Emitter } from "../../base/emitter.ts";
import { newClaim } from "../../base/lock.ts";
import type { Outputs } from "../outputs.ts";
import { type JobRecord, readJobRecord, writeJobRecord } from "./job-records.ts";
import { Job, type JobRequest } from "./job.ts";

const MAX_RUNNING = 16;

interface StartedJob {
  readonly job: Job;
  readonly startedAt: number;
  isStoppedByUser: boolean;
}

/** The commands of one session. They may outlive their turn, but not the window. */
export class Jobs {
  /** Like `onDidChange`, for the session's agent. Each new agent of the session replaces the last one's listener. */
  onChange: ((running: number) => void) | undefined;
  readonly #outputs: Outputs;
  readonly #recordFolder: string;
  readonly #jobs = new Map<number, StartedJob>();
  readonly #changes = new Emitter();

  /** Fires whenever a job begins or ends. */
  readonly onDidChange = this.#changes.subscribe;

  constructor(outputs: Outputs, recordFolder: string) {
    this.#outputs = outputs;
    this.#recordFolder = recordFolder;
    this.onDidChange(() => this.onChange?.(this.running.length));
  }

  get running(): Job[] {
    return [...this.#jobs.values()].map(({ job }) => job).filter(({ state }) => state.isRunning);
  }

  start(request: JobRequest): Job {
    if (this.running.length >= MAX_RUNNING)
      throw new Error(`Too many jobs. Stop one first. ${this.#describeRunning()}`);
    const job = new Job(request, this.#outputs.create());
    const started = { job, startedAt: Date.now(), isStoppedByUser: false };
    this.#jobs.set(job.id, started);
    const save = (owner?: string) =>
      writeJobRecord(this.#recordFolder, job.id, { ...recordOf(started), owner });
    void newClaim("job").then((owner) => {
      if (job.state.isRunning) save(owner);
    });
    void job.ended.then(() => {
      save();
      this.#changes.fire();
    });
    this.#changes.fire();
    return job;
  }

  get(id: number): Job {
    const job = this.#jobs.get(id)?.job;
    if (!job) throw new Error(`There is no job ${id}. ${this.#describeRunning()}`);
    return job;
  }

  /**
   * Finds out how a job stands that a result reported at that time, whichever window ran it. A job that started later
   * is another one: numbers begin anew in a fork, and once old outputs are deleted.
   */
  async lookUp(id: number, reportedAt: number): Promise<JobRecord | undefined> {
    const started = this.#jobs.get(id);
    const record = started ? recordOf(started) : await readJobRecord(this.#recordFolder, id);
    return record && record.startedAt <= reportedAt ? record : undefined;
  }

  /** Does nothing if the job has ended meanwhile. */
  async stopByUser(id: number): Promise<void> {
    const started = this.#jobs.get(id);
    if (!started?.job.state.isRunning) return;
    started.isStoppedByUser = true;
    await started.job.stop();
  }

  async stopAll(): Promise<void> {
    await Promise.all(this.running.map((job) => job.stop()));
  }

  #describeRunning(): string {
    return `Running: ${this.running.map(({ id }) => id).join(", ") || "none"}.`;
  }
}

function recordOf({ job, startedAt, isStoppedByUser }: StartedJob): JobRecord {
  const { isRunning, interruption, exitStatus } = job.state;
  const ending = interruption ?? (exitStatus === undefined ? "killed" : "exited");
  return { status: isRunning ? "still running" : ending, exitCode: exitStatus, startedAt, isStoppedByUser };
}
