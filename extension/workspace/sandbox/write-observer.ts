// On Linux, the sandbox's seccomp helper reports each attempt to write as a line of JSON on a socket. The reports
// tell a command's changes from the user's, and explain a failure. They enforce nothing: the mounts do that.
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import * as z from "zod";
import type { ObservedWrites } from "../command-watch.ts";

const report = z.object({
  path: z.string().optional(),
  syscall: z.string().default(""),
  observe_init_error: z.unknown().optional(),
});

/** The helper drops reports when the socket is full. It cannot have been, if less than this was ever waiting in it. */
const BACKLOG_BYTES = 8192;
const MOST_PATHS = 500_000;
/** Such a path says nothing about the file that it stands for. */
const BY_DESCRIPTOR = /^\/(proc\/.*\/(fd|cwd|root)|dev\/fd)\//;

export class WriteObserver {
  #untaken = new Set<string>();
  #renames: [string, string][] = [];
  /** A rename comes as two reports in a row. This is the path of the first. */
  #renamedFrom: string | undefined;
  #attempts = new Map<string, string>();
  readonly #server: Server;
  #closed: Promise<unknown> | undefined;
  #gaps: [number, number][] = [];
  /** The times of the last two reads from the socket. What one read returns was sent since the one before. */
  #readAt = { previous: Date.now(), last: Date.now() };
  #isBlind = false;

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
    const [paths, renames, gaps] = [this.#untaken, this.#renames, this.#gaps];
    [this.#untaken, this.#renames, this.#gaps] = [new Set(), [], []];
    return { paths, renames, gaps: this.#closed && !this.#isBlind ? gaps : [[0, Infinity]] };
  }

  /** Returns the last system call that the command has tried at each path, since the last call of this. */
  takeAttempts(): Map<string, string> {
    const attempts = this.#attempts;
    this.#attempts = new Map();
    return attempts;
  }

  /** For when the command has ended. Resolves once its last reports have been read. */
  async close(): Promise<void> {
    this.#server.close();
    await this.#closed;
  }

  #read(socket: Socket): void {
    this.#closed = new Promise((resolve) => socket.on("close", resolve));
    socket.on("data", ({ length }: Buffer) => {
      this.#readAt = { previous: this.#readAt.last, last: Date.now() };
      if (length >= BACKLOG_BYTES) this.#noteGap();
    });
    createInterface({ input: socket })
      .on("line", (line) => this.#add(line) || this.#noteGap())
      .on("error", () => (this.#isBlind = true));
  }

  #noteGap(): void {
    const { previous, last } = this.#readAt;
    const latest = this.#gaps.at(-1);
    if (latest && latest[1] >= previous) latest[1] = last;
    else this.#gaps.push([previous, last]);
  }

  /** Returns whether the line could be accounted for. */
  #add(line: string): boolean {
    try {
      const { path: given, syscall, observe_init_error: error } = report.parse(JSON.parse(line));
      this.#isBlind ||= error !== undefined;
      if (given === undefined) return true;
      if (!isAbsolute(given) || BY_DESCRIPTOR.test(given) || this.#untaken.size >= MOST_PATHS) return false;
      const path = normalize(given);
      this.#untaken.add(path);
      if (this.#attempts.size < MOST_PATHS) this.#attempts.set(path, syscall);
      const [isRename, from] = [syscall.startsWith("rename"), this.#renamedFrom];
      if (isRename && from !== undefined) this.#renames.push([from, path]);
      this.#renamedFrom = isRename && from === undefined ? path : undefined;
      return true;
    } catch {
      return false;
    }
  }
}

/** After a link, `..` leads somewhere other than where `resolve` goes. */
function normalize(path: string): string {
  try {
    return path.includes("/../") ? join(realpathSync.native(dirname(path)), basename(path)) : resolve(path);
  } catch {
    return resolve(path);
  }
}
