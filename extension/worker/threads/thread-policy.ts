// Decides how many threads a forward pass gets. ggml's threads wait for each other after every operation, so one that
// shares its core with another program stalls them all, and fewer threads are then much faster than many.
import { setTimeout as sleep } from "node:timers/promises";
import { type CpuReading, readCpus } from "./cpus.ts";

/** Free cores are measured over at least this long, since the system counts idle time in steps of 10 ms. */
const WINDOW_MS = 200;
/** How long the machine is watched before a request, if it was busy during the last one. */
const LOOK_MS = 100;
/**
 * The share of one core that may be missing. A thread that shares its core with a busy program loses half, so both
 * are less than that. The gap between them keeps the count steady.
 */
const TOLERANCE = { toKeep: 0.4, toAdd: 0.25 };
/** Cores that seem taken may be held by programs of low priority, so one more thread is tried this often. */
const PROBE_INTERVAL_MS = 10_000;
/**
 * A pass of this many tokens gets all threads. Its operations last long enough that the others take over a stalled
 * thread's work, and the cores may come free long before it ends.
 */
const LONG_PASS_TOKENS = 256;
/** If each thread gets less than this share of a core, even a long pass is faster with few. */
const OVERLOADED_SHARE = 0.4;

/** What the policy needs of the machine. Tests simulate it. */
export interface CpuMonitor {
  read(): CpuReading;
  sleep(ms: number): Promise<void>;
}

export class ThreadPolicy {
  readonly #max: number;
  readonly #monitor: CpuMonitor;
  #count: number;
  #lastCount: number;
  /** The start of the current window, and the most threads that a pass in it had. */
  #window: (CpuReading & { threads: number }) | undefined;
  #lastFree = Infinity;
  #isOverloaded = false;
  #msSinceStarved = 0;

  constructor(max: number, monitor: CpuMonitor = { read: readCpus, sleep }) {
    this.#max = this.#count = this.#lastCount = max;
    this.#monitor = monitor;
  }

  /** The number of threads for short passes. A rise shows here only once it has held for a window. */
  get steadyCount(): number {
    return Math.min(this.#count, this.#lastCount);
  }

  /** Call this before a request's first pass. The time since the last pass is not measured, as tools ran in it. */
  async resume(): Promise<void> {
    this.#window = undefined;
    if (this.#count === this.#max) return;
    const start = this.#monitor.read();
    await this.#monitor.sleep(LOOK_MS);
    this.#lastFree = freeCores(start, this.#monitor.read());
    this.#count = Math.max(this.#count, this.#threadsFor(this.#lastFree));
    if (this.#lastFree >= OVERLOADED_SHARE) this.#isOverloaded = false;
  }

  /** Returns the number of threads for a pass of `tokens` that starts now. */
  beginPass(tokens: number): number {
    if (this.#max === 1) return 1;
    const threads = tokens >= LONG_PASS_TOKENS && !this.#isOverloaded ? this.#max : this.#count;
    this.#window ??= { ...this.#monitor.read(), threads };
    this.#window.threads = Math.max(this.#window.threads, threads);
    return threads;
  }

  /** `now` is on the clock of the monitor's readings. */
  endPass(now: number): void {
    const start = this.#window;
    if (!start || now - start.wallMs < WINDOW_MS) return;
    const end = this.#monitor.read();
    this.#window = { ...end, threads: 0 };
    this.#adapt(freeCores(start, end), start.threads, end.wallMs - start.wallMs);
  }

  #adapt(free: number, threads: number, ms: number): void {
    this.#lastCount = this.#count;
    this.#isOverloaded = free / threads < OVERLOADED_SHARE;
    if (free < threads - TOLERANCE.toKeep) {
      this.#count = Math.min(this.#count, this.#threadsFor(free));
      this.#msSinceStarved = 0;
    } else {
      this.#msSinceStarved += ms;
      const probe = this.#msSinceStarved >= PROBE_INTERVAL_MS ? 1 : 0;
      // One short window may be only a pause between two steps of a build.
      const lasting = ms >= 2 * WINDOW_MS ? free : Math.min(free, this.#lastFree);
      this.#count = this.#threadsFor(Math.max(this.#count + probe, lasting));
    }
    this.#lastFree = free;
  }

  #threadsFor(cores: number): number {
    return Math.max(1, Math.min(this.#max, Math.floor(cores + TOLERANCE.toAdd)));
  }
}

/** An idle efficiency core or SMT sibling counts as free: a thread runs slower there, but is never stalled. */
function freeCores(start: CpuReading, end: CpuReading): number {
  return (end.availableMs - start.availableMs) / (end.wallMs - start.wallMs);
}
