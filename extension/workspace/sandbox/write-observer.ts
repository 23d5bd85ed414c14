// On Linux, the sandbox's seccomp helper reports each attempt to write as a line of JSON on a socket. The reports
// tell a command's changes from the user's, and explain a failure. They enforce nothing: the mounts do that.
import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { isAbsolute, resolve } from "node:path";
import { createInterface } from "node:readline";
import * as z from "zod";
import type { ObservedWrites } from "../command-watch.ts";

const report = z.object({ path: z.string().optional(), observe_init_error: z.unknown().optional() });

/** The helper drops reports when the socket is full. It cannot have been, if less than this was ever waiting in it. */
const BACKLOG_BYTES = 8192;
const MOST_PATHS = 50_000;

export class WriteObserver {
  readonly paths = new Set<string>();
  #untaken = new Set<string>();
  readonly #server: Server;
  #closed: Promise<unknown> | undefined;
  #mayHaveMissedSome = false;

  static async listen(socketPath: string): Promise<WriteObserver> {
    const observer = new WriteObserver();
    await once(observer.#server.listen(socketPath).unref(), "listening");
    return observer;
  }

  private constructor() {
    this.#server = createServer((socket) => this.#read(socket));
  }

  /** Returns the writes since the last call. A later change to a file that a job once wrote may be the user's. */
  take(): ObservedWrites {
    const paths = this.#untaken;
    this.#untaken = new Set();
    return { paths, isComplete: this.#closed !== undefined && !this.#mayHaveMissedSome };
  }

  /** For when the command has ended. Resolves once its last reports have been read. */
  async close(): Promise<void> {
    this.#server.close();
    await this.#closed;
  }

  #read(socket: Socket): void {
    this.#closed = new Promise((resolve) => socket.on("close", resolve));
    socket.on("data", ({ length }: Buffer) => (this.#mayHaveMissedSome ||= length >= BACKLOG_BYTES));
    createInterface({ input: socket })
      .on("line", (line) => (this.#mayHaveMissedSome = !this.#add(line) || this.#mayHaveMissedSome))
      .on("error", () => (this.#mayHaveMissedSome = true));
  }

  /** Returns whether the line could be accounted for. */
  #add(line: string): boolean {
    try {
      const { path, observe_init_error: error } = report.parse(JSON.parse(line));
      if (path === undefined) return error === undefined;
      // A path by way of a file descriptor says nothing about the file that it stands for.
      if (!isAbsolute(path) || /^\/(proc|dev\/fd)\//.test(path) || this.paths.size >= MOST_PATHS)
        return false;
      this.paths.add(resolve(path));
      this.#untaken.add(resolve(path));
      // After a link, `..` leads somewhere other than where `resolve` goes.
      return !path.includes("/../");
    } catch {
      return false;
    }
  }
}
