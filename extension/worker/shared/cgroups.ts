// Finds the control groups through which Linux limits this process, as a container does.
import { readFile } from "node:fs/promises";
import { join } from "node:path";

export const CGROUP_ROOT = "/sys/fs/cgroup";
export const CGROUP_MEMBERSHIP = "/proc/self/cgroup";

/** Reads one of a group's files. The text is empty if there is no such file. */
export type CgroupReader = (file: string) => Promise<string>;

/**
 * Lists the process's own group and each group above it, since all of their limits apply. `controller` names a
 * hierarchy of cgroup v1, and is empty for v2. A container often sees its own group as the topmost one.
 */
export function cgroupsOf(membership: string, root: string, controller: string): CgroupReader[] {
  const lines = membership.matchAll(/^\d+:([^:\n]*):(.*)/gm);
  const path = [...lines].find(([, controllers]) => controllers?.split(",").includes(controller))?.[2];
  const steps = path?.replace(/\/$/, "").split("/") ?? [];
  return steps.map(
    (_, depth) => (file) => textOf(join(root, controller, ...steps.slice(0, depth + 1), file)),
  );
}

export function textOf(path: string): Promise<string> {
  return readFile(path, "utf8").catch(() => "");
}
