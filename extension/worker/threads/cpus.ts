// Asks the operating system how many CPUs this process may use, and how busy they are.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { CGROUP_MEMBERSHIP, CGROUP_ROOT, cgroupsOf, textOf } from "../shared/cgroups.ts";

/** Returns how many CPUs the affinity mask and a container's quota grant in full, and at least 1. */
export async function grantedCpus(): Promise<number> {
  // Node heeds the mask and a quota of cgroup v2, but misses one of v1.
  const quota = await cgroupV1Quota(await textOf(CGROUP_MEMBERSHIP), CGROUP_ROOT);
  return Math.max(1, Math.min(availableParallelism(), Math.floor(quota)));
}

/** Returns the quota in CPUs, or Infinity if there is none. */
export async function cgroupV1Quota(membership: string, root: string): Promise<number> {
  let quota = Infinity;
  for (const read of cgroupsOf(membership, root, "cpu")) {
    const share = Number(await read("cpu.cfs_quota_us")) / Number(await read("cpu.cfs_period_us"));
    if (share > 0) quota = Math.min(quota, share);
  }
  return quota;
}

/** Two running totals in milliseconds. Only the differences between readings have a meaning. */
export interface CpuReading {
  readonly wallMs: number;
  /** The CPU time that this process got, plus what it could have had: the idle time of the CPUs that it may use. */
  readonly availableMs: number;
}

export function readCpus(): CpuReading {
  const { user, system } = process.cpuUsage();
  const wallMs = performance.now();
  // Where the system hides its counters, as some containers do, every CPU counts as idle.
  return { wallMs, availableMs: (user + system) / 1000 + (idleMs() || wallMs * availableParallelism()) };
}

function idleMs(): number {
  if (process.platform !== "linux") return cpus().reduce((sum, { times }) => sum + times.idle, 0);
  // Node's `cpus` would also read each core's clock speed, which is slow, and it ignores the affinity mask.
  try {
    return idleMsOnLinux(readFileSync("/proc/stat", "utf8"), readFileSync("/proc/self/status", "utf8"));
  } catch {
    return 0;
  }
}

const MS_PER_TICK = 10;

/** Takes the texts of `/proc/stat` and `/proc/self/status`. A CPU that waits for a disk is idle too. */
export function idleMsOnLinux(stat: string, status: string): number {
  const allowedList = /^Cpus_allowed_list:\s*(\S+)/m.exec(status)?.[1] ?? "0-Infinity";
  const allowed = allowedList.split(",").map((range) => range.split("-").map(Number));
  let ticks = 0;
  for (const [, cpu, idle, ioWait] of stat.matchAll(/^cpu(\d+) \d+ \d+ \d+ (\d+) (\d+)/gm)) {
    if (allowed.some(([first = 0, last = first]) => first <= Number(cpu) && Number(cpu) <= last))
      ticks += Number(idle) + Number(ioWait);
  }
  return ticks * MS_PER_TICK;
}
