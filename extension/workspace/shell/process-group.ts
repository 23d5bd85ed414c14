// Runs a shell command so that it, and all that it starts, can be stopped, and does not outlive our process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../base/errors.ts";
import { inheritedEnvironment } from "../environment.ts";

const GRACE_MS = 1000;
const POLL_MS = 50;

// Node's pipes are sockets, on which /dev/stderr cannot be opened, so `cat` gives the command a real one.
// It also keeps the two streams in order. The wrapper survives SIGTERM, to pass on the command's last output.
// The command's exit status is written to descriptor 3.
const WRAPPER = `trap : TERM
{ trap : TERM; (exec bash -c "$1" 2>&1 3>&-); echo $? >&3; } | { trap '' TERM; exec cat 3>&-; }`;
// The watchdog kills the group when its own input closes, which happens however our process ends.
const WATCHDOG = `read -r _; kill -TERM -- "-$1"; sleep ${GRACE_MS / 1000}; kill -KILL -- "-$1"`;

/** These keep programs from waiting for a pager, an editor or a password. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  PYTHONUNBUFFERED: "1",
};

export interface ProcessGroup {
  /** Resolves with the command's exit status, or undefined if it was killed. Its background processes may still run. */
  readonly exited: Promise<number | undefined>;
  /** Resolves once no process is left and all output has been read. */
  readonly ended: Promise<void>;
  /** Asks every process to end, and kills what is left after a second. */
  stop(): Promise<void>;
}

/** Runs a command in a session of its own, with no terminal and no input. */
export async function startGroup(
  command: string,
  cwd: string,
  onOutput: (text: string) => void,
): Promise<ProcessGroup> {
  const env = { ...inheritedEnvironment(), ...UNATTENDED };
  const leader = spawn("bash", ["-c", WRAPPER, "bash", command], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "ignore", "pipe"],
  });
  await once(leader, "spawn");
  const group = Number(leader.pid);
  const watchdog = spawn("bash", ["-c", WATCHDOG, "bash", String(group)], {
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watchdog.on("error", () => signal(group, "SIGKILL"));
  leader.stdout?.setEncoding("utf8").on("data", onOutput);

  let isKilled = false;
  let isOver = false;
  const ended = once(leader, "close").then(async () => {
    while (!isKilled && signal(group, 0)) await sleep(POLL_MS);
    // From here on, the group's number may be given to somebody else.
    isOver = true;
    watchdog.kill("SIGKILL");
  });
  return {
    exited: exitStatusFrom(leader.stdio[3] as Readable),
    ended,
    async stop() {
      if (isOver) return;
      signal(group, "SIGTERM");
      const killing = setTimeout(() => {
        isKilled = true;
        signal(group, "SIGKILL");
      }, GRACE_MS);
      await ended;
      clearTimeout(killing);
    },
  };
}

/** Resolves at the first data, since the pipe stays open for as long as a background process holds the output. */
function exitStatusFrom(pipe: Readable): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    pipe.setEncoding("utf8").on("data", (status: string) => resolve(Number(status)));
    pipe.on("close", () => resolve(undefined)).on("error", reject);
  });
}

/** Returns whether the group had any process to signal. */
function signal(group: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, name);
  } catch (error) {
    if (hasCode(error, "ESRCH", "EPERM")) return false;
    throw error;
  }
}
