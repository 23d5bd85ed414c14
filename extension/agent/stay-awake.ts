import { spawn } from "node:child_process";

// Each runs `cat`, which ends when our end of its input closes, even if we crash.
const INHIBITORS: Partial<Record<NodeJS.Platform, readonly [string, ...string[]]>> = {
  darwin: ["caffeinate", "-i", "cat"],
  linux: ["systemd-inhibit", "--what=idle", "--who=DS4 Code", "--why=The agent is at work", "cat"],
};

/** Keeps the machine from idle sleep until the returned function is called. */
export function stayAwake(): () => void {
  const inhibitor = INHIBITORS[process.platform];
  if (!inhibitor) return () => undefined;
  const [program, ...options] = inhibitor;
  const child = spawn(program, options, { stdio: ["pipe", "ignore", "ignore"] });
  // Where the program is missing, as in a container, there is no idle sleep to prevent.
  child.on("error", () => undefined).unref();
  return () => child.stdin.destroy();
}
