// On Linux, all sandboxed commands of a window share one network namespace. It has only a loopback interface, so a
// server that one command starts can be called by the next, and nothing outside can be reached but through our proxy.
import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { text } from "node:stream/consumers";

/** Node passes a listening socket between processes, and that socket stays in the namespace where it was made. */
const SEND_LISTENER = `
const server = require("node:net").createServer().listen(0, "127.0.0.1", () => process.send(process.pid, server));
process.on("disconnect", () => process.exit());`;

export interface PrivateNetwork {
  /** Connections to this port of the namespace's loopback go to `onConnection`. */
  readonly port: number;
  /** The start of a command line that runs a program in the namespace. */
  readonly enter: readonly string[];
  close(): void;
}

/** Throws with bubblewrap's own message if the system allows no such namespace. */
export async function createPrivateNetwork(
  bwrap: string,
  onConnection: (socket: Socket) => void,
): Promise<PrivateNetwork> {
  const options = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--die-with-parent"];
  const child = spawn(bwrap, [...options, process.execPath, "-e", SEND_LISTENER], {
    // In desktop VS Code, `execPath` is Electron.
    env: { ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  const errors = child.stderr ? text(child.stderr) : Promise.resolve("");
  const { pid, server } = await new Promise<{ pid: unknown; server: Server }>((resolve, reject) => {
    child.on("message", (pid, server) => resolve({ pid, server: server as Server })).on("error", reject);
    child.on("exit", () => void errors.then((message) => reject(new Error(message.trim()))));
  });
  // An open descriptor keeps a namespace alive, so no process has to stay behind.
  const namespaces = ["user", "net"].map((kind) => ({
    kind,
    descriptor: openSync(`/proc/${String(pid)}/ns/${kind}`, "r"),
  }));
  child.disconnect();
  server.on("connection", onConnection).unref();
  return {
    port: (server.address() as { port: number }).port,
    enter: [
      "nsenter",
      "--preserve-credentials",
      ...namespaces.map(({ kind, descriptor }) => `--${kind}=/proc/${process.pid}/fd/${descriptor}`),
    ],
    close() {
      server.close();
      for (const { descriptor } of namespaces) closeSync(descriptor);
    },
  };
}
