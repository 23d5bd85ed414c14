import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** A running program of DwarfStar (ds4), a separate inference engine that keeps its whole model in memory. */
export interface Ds4Process {
  readonly program: string;
  readonly pid: number;
  /** Where it takes requests, if it is the server. */
  readonly endpoint?: string;
}

/** Finds a running ds4 from its lock file and the process list, without opening any connection. */
export async function findDs4(): Promise<Ds4Process | undefined> {
  const lockFile = process.env.DS4_LOCK_FILE ?? "/tmp/ds4.lock";
  const pid = Number(await readFile(lockFile, "utf8").catch(() => ""));
  if (!Number.isInteger(pid) || pid <= 0) return undefined;

  // The file outlives its process, whose id may be another program's by now.
  const command = await commandOf(pid).catch(() => "");
  const program = /^(?:[^-].*?\/)?(ds4(?:-server|-agent)?)(?: |$)/.exec(command.trim())?.[1];
  if (program !== "ds4-server") return program ? { program, pid } : undefined;
  const port = / --port (\d+)/.exec(command)?.[1] ?? "8000";
  return { program, pid, endpoint: `http://127.0.0.1:${port}/v1` };
}

async function commandOf(pid: number): Promise<string> {
  if (process.platform === "linux")
    return (await readFile(`/proc/${pid}/cmdline`, "utf8")).replaceAll("\0", " ");
  return (await promisify(execFile)("/bin/ps", ["-ww", "-o", "args=", "-p", String(pid)])).stdout;
}

export function describeDs4Conflict({ program, pid, endpoint }: Ds4Process): string {
  const way = endpoint
    ? `Stop it, or connect to it as a server: ${endpoint}`
    : "Quit it, or run ds4-server instead and connect to that.";
  return `${program} (process ${pid}) is holding a model in memory. ${way}`;
}
