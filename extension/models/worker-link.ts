import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, open } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { MessageConnection } from "vscode-jsonrpc/node";
import { hasCode } from "../base/errors.ts";
import type { Installation } from "../base/paths.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import type { Greeting } from "../worker/protocol.ts";
import { connectionOver, GREETING, hello, retire, socketPath } from "../worker/protocol.ts";

export interface Link {
  readonly connection: MessageConnection;
  readonly greeting: Greeting;
  /** Resolves when either side has ended the connection. */
  readonly closed: Promise<void>;
}

const POLL_MS = 10;
const START_TIMEOUT_MS = 60_000;
const GREETING_TIMEOUT_MS = 30_000;

export function workerLog(home: string): string {
  return join(home, "worker.log");
}

/** The home's worker, if one is running. */
export async function findWorker(home: string): Promise<Link | undefined> {
  // Windows has no engine.
  if (process.platform === "win32") return undefined;
  const socket = connect(await socketPath(home));
  try {
    await once(socket, "connect");
  } catch (error) {
    if (hasCode(error, "ENOENT", "ECONNREFUSED", "ECONNRESET")) return undefined;
    throw error;
  }
  const connection = connectionOver(socket);
  const closed = new Promise<void>((resolve) => connection.onDispose(resolve));
  connection.listen();
  // A worker that is on its way out may still take a connection.
  const greeting = await Promise.race([
    connection.sendRequest(hello).catch(() => undefined),
    sleep(GREETING_TIMEOUT_MS, "silence" as const, { ref: false }),
  ]);
  if (greeting === "silence") {
    socket.destroy();
    throw new Error(
      `The engine does not answer. Its process id is in the name of its file in ${join(home, "locks")}.`,
    );
  }
  return greeting && { connection, greeting, closed };
}

/** A worker that can serve this release: the running one, or a new one. Resolves with nothing on abort. */
export async function reachWorker(
  home: string,
  installation: Installation,
  onWaiting: () => void,
  signal: AbortSignal,
): Promise<Link | undefined> {
  if (signal.aborted) return undefined;
  const finished = new AbortController();
  const aborted = once(signal, "abort", finished).then(
    () => undefined,
    () => undefined,
  );
  const connecting = findWorker(home).then((found) => found ?? startWorker(home, installation));
  const link = await Promise.race([connecting, aborted]);
  if (link && !isOutdated(link.greeting)) {
    finished.abort();
    return link;
  }

  if (link) {
    onWaiting();
    await link.connection.sendNotification(retire, {});
    await Promise.race([link.closed, aborted]);
  }
  connecting.then(
    ({ connection }) => connection.dispose(),
    () => undefined,
  );
  return reachWorker(home, installation, onWaiting, signal);
}

/** A later release with the same protocol serves a window that has yet to reload. */
function isOutdated({ protocol, release }: Greeting): boolean {
  return (
    protocol !== GREETING.protocol || release.localeCompare(GREETING.release, "en", { numeric: true }) < 0
  );
}

async function startWorker(home: string, { node, worker }: Installation): Promise<Link> {
  await mkdir(home, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const deadline = performance.now() + START_TIMEOUT_MS;
  while (performance.now() < deadline) {
    const log = await open(workerLog(home), "a", OWNER_ONLY_FILE);
    // Never in the workspace: the kernels also look for libraries in the current folder.
    const child = spawn(node, [worker, home], {
      cwd: home,
      env: workerEnvironment(),
      detached: true,
      stdio: ["ignore", log.fd, log.fd],
    });
    child.unref();
    await once(child, "spawn").finally(() => log.close());

    // Of workers that start together, all but one leave at once, without an error.
    for (let isLastLook = false; !isLastLook && performance.now() < deadline;) {
      isLastLook = child.exitCode !== null || child.signalCode !== null;
      await sleep(POLL_MS);
      const link = await findWorker(home);
      if (link) return link;
    }
    if (child.exitCode !== 0 && child.signalCode !== "SIGKILL") break;
  }
  throw new Error(`The engine did not start. Its log is ${workerLog(home)}.`);
}

/** Options meant for the host's own Node would break or slow the worker's. */
function workerEnvironment(): NodeJS.ProcessEnv {
  return { ...process.env, NODE_OPTIONS: undefined };
}
