// Asks the engine about the machine and about model files. A short process of its own answers, so a
// driver or a file that crashes it takes no conversation along, and no running turn is kept waiting.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import type { Thinking } from "../../dialects/messages.ts";
import type { Installation } from "../../base/paths.ts";

/** Memory is in bytes. */
export interface GpuFacts {
  readonly name: string;
  readonly plugin: string;
  /** Whether its memory is part of main memory. */
  readonly integrated: boolean;
  readonly total: number;
  readonly free: number;
}

export interface Devices {
  /** Names the build of the kernels. */
  readonly build: string;
  readonly threads: number;
  readonly plugins: readonly string[];
  readonly gpus: readonly GpuFacts[];
  /** Why a GPU of this machine goes unused, or runs on a slower plug-in. */
  readonly gpuProblem?: string;
}

/** Null for a file that is no model, or one that speaks none of our dialects. */
export type ModelFacts = { readonly thinkingLevels: readonly Thinking[] } | null;

const TIMEOUT_MS = 60_000;

export function hasEngine({ engine }: Installation): boolean {
  return existsSync(engine);
}

export function whyNoEngine(): string {
  const way =
    process.platform === "win32"
      ? "To run a model on this PC, open the folder in WSL and install DS4 Code there."
      : "The engine runs on Apple silicon and on Linux.";
  return `This build of DS4 Code has no engine, and works with a server. ${way}`;
}

export function probeDevices(installation: Installation): Promise<Devices> {
  return probe(installation, ["devices"]);
}

export function probeModels(installation: Installation, paths: readonly string[]): Promise<ModelFacts[]> {
  return probe(installation, ["models", ...paths]);
}

async function probe<Answer>({ node, probe: script, engine }: Installation, args: string[]): Promise<Answer> {
  // Never in the workspace: the kernels also look for libraries in the current folder.
  const options = { cwd: engine, env: { ...process.env, NODE_OPTIONS: undefined }, timeout: TIMEOUT_MS };
  const { stdout } = await promisify(execFile)(node, [script, ...args], options).catch((cause: unknown) => {
    const { stderr, signal } = cause as { stderr?: string; signal?: string };
    const reason = stderr?.trim().split("\n").at(-1) ?? "";
    throw new Error(`The engine does not start here: ${reason || (signal ?? "it is damaged")}`, { cause });
  });
  // A driver may print something of its own first.
  return JSON.parse(stdout.slice(stdout.lastIndexOf("\n") + 1)) as Answer;
}
