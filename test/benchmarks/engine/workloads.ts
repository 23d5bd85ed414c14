/** One row of the comparison. */
export interface Workload {
  /** A `pass` is a single short one, such as verifies a draft. */
  readonly kind: "prefill" | "decode" | "pass";
  readonly tokens: number;
  /** How often it is timed in one process. If it is more than once, the first time is left out as a warm-up. */
  readonly repetitions: number;
  /** How often the engines take turns at it, unless `--rounds` is given. */
  readonly rounds: number;
  readonly allLogits?: boolean;
  readonly busyProcesses?: number;
}

/** Does a workload after `depth` tokens of context. Resolves with the tokens a second of each repetition. */
export type Contender = (workload: Workload, depth: number) => Promise<number[]>;

export const WORKLOADS: Record<string, Workload> = {
  "prefill-512": { kind: "prefill", tokens: 512, repetitions: 2, rounds: 2 },
  "prefill-4096": { kind: "prefill", tokens: 4096, repetitions: 1, rounds: 1 },
  decode: { kind: "decode", tokens: 64, repetitions: 1, rounds: 3 },
  "pass-4": { kind: "pass", tokens: 4, repetitions: 12, rounds: 2, allLogits: true },
  "pass-4-one-logit": { kind: "pass", tokens: 4, repetitions: 12, rounds: 2 },
  "busy-1": { kind: "decode", tokens: 40, repetitions: 1, rounds: 1, busyProcesses: 1 },
  "busy-2": { kind: "decode", tokens: 40, repetitions: 1, rounds: 1, busyProcesses: 2 },
};
