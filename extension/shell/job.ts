import { setTimeout as sleep } from "node:timers/promises";
import type { Output } from "../tools/outputs.ts";
import { Ends } from "./ends.ts";
import { Log } from "./log.ts";
import type { ProcessGroup } from "./process-group.ts";
import { startGroup } from "./process-group.ts";

/** Characters of output in one result. A failure is usually explained at the end. */
const HEAD = 2000;
const TAIL = 6000;
const SHOW_EVERY_MS = 100;
/** After the command itself has exited, how long its output is waited for before the rest counts as background. */
const DRAIN_MS = 1000;

export interface JobRequest {
  readonly command: string;
  readonly cwd: string;
  readonly timeoutMs: number;
  /** How long one call waits for the job. */
  readonly patienceMs: number;
}

export interface JobState {
  readonly isRunning: boolean;
  readonly exitStatus?: number;
  readonly cutShort?: "stopped" | "timed out";
  readonly seconds: number;
}

/** One command, and the output that the model has yet to read. */
export class Job {
  readonly id: number;
  readonly ended: Promise<void>;
  readonly #outputName: string;
  readonly #patienceMs: number;
  readonly #group: Promise<ProcessGroup>;
  readonly #began = Date.now();
  #state: Omit<JobState, "seconds"> = { isRunning: true };
  #unread = new Ends(HEAD, TAIL);

  constructor({ command, cwd, timeoutMs, patienceMs }: JobRequest, output: Output) {
    this.id = output.number;
    this.#outputName = output.name;
    this.#patienceMs = patienceMs;
    const log = new Log(output);
    this.#group = startGroup(command, cwd, (text) => {
      log.add(text);
      this.#unread.add(text);
    });
    const timeout = setTimeout(() => void this.stop("timed out"), timeoutMs);
    this.ended = this.#follow().finally(() => {
      clearTimeout(timeout);
      log.close();
      this.#state = { ...this.#state, isRunning: false };
    });
  }

  get state(): JobState {
    return { ...this.#state, seconds: Math.round((Date.now() - this.#began) / 1000) };
  }

  /** Resolves when the command has exited, or has run for as long as one call waits. Throws if it cannot start. */
  async wait(showOutput: (text: string) => void): Promise<void> {
    const { exited } = await this.#group;
    const done = new AbortController();
    const after = (ms: number) => sleep(ms, undefined, done).catch(() => undefined);
    let shown = "";
    const showing = setInterval(() => {
      const text = this.#unread.text();
      if (text !== shown) showOutput((shown = text));
    }, SHOW_EVERY_MS);
    await Promise.race([this.ended, after(this.#patienceMs), exited.then(() => after(DRAIN_MS))]);
    done.abort();
    clearInterval(showing);
  }

  /** What was printed since the last time. */
  takeOutput(): string {
    const text = this.#unread.text(`; read or search the path ${this.#outputName}`);
    this.#unread = new Ends(HEAD, TAIL);
    return text.trimEnd();
  }

  async stop(cutShort: JobState["cutShort"] = "stopped"): Promise<void> {
    if (this.#state.isRunning) this.#state = { cutShort, ...this.#state };
    await (await this.#group.catch(() => undefined))?.stop();
    await this.ended;
  }

  async #follow(): Promise<void> {
    const group = await this.#group.catch(() => undefined);
    const exitStatus = await group?.exited;
    this.#state = { ...this.#state, exitStatus };
    await group?.ended;
  }
}
