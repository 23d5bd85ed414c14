// All that passes between a host and the worker: JSON-RPC over an owner-only socket.
// A connection lasts for one turn, which is how the worker knows what it must not interrupt.
import { createHash } from "node:crypto";
import { lstat, mkdir } from "node:fs/promises";
import type { Socket } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { MessageConnection } from "vscode-jsonrpc/node";
import {
  createMessageConnection,
  NotificationType,
  RequestType,
  RequestType0,
  SocketMessageReader,
  SocketMessageWriter,
} from "vscode-jsonrpc/node";
import manifest from "../../package.json";
import type { AssistantMessage } from "../dialects/messages.ts";
import { OWNER_ONLY_FOLDER } from "../base/paths.ts";
import type { ReplyEvent, ReplyRequest } from "../models/model.ts";

export interface EngineSettings {
  readonly path: string;
  /** 0 takes what fits. */
  readonly contextSize: number;
  /** How many layers go to the GPU. Unless this or the next is given, as many go as fit. */
  readonly gpuLayers?: number;
  /** How many layers keep their experts in main memory. */
  readonly cpuExpertLayers?: number;
  /** The model is freed after this long without a request. */
  readonly idleMinutes?: number;
  /** For all saved KV states together. */
  readonly diskBudgetGiB?: number;
}

/** The model that a worker has in memory. */
export interface Resident {
  readonly path: string;
  /** Such as `CPU`, `Metal` or `CUDA + CPU`. */
  readonly device: string;
  readonly contextSize: number;
}

export interface Greeting {
  readonly protocol: number;
  readonly release: string;
}

export const GREETING: Greeting = { protocol: 1, release: manifest.version };

// These three never change, so that any release can replace any other's worker.
export const hello = new RequestType0<Greeting, void>("hello");
/** Ends the worker once the running turns have finished. */
export const retire = new NotificationType<object>("retire");
/** Ends the worker now. It still saves its state. */
export const stop = new NotificationType<object>("stop");

export const reply = new RequestType<
  { settings: EngineSettings; request: ReplyRequest },
  AssistantMessage,
  void
>("reply");
/** Answered as soon as it is heard: a notification could be lost with the connection that closes behind it. */
export const prefetch = new RequestType<{ settings: EngineSettings; request: ReplyRequest }, void, void>(
  "prefetch",
);
export const replyEvent = new NotificationType<ReplyEvent>("replyEvent");
export const resident = new RequestType0<Resident | null, void>("resident");
/** Answers once the session's state is on disk, if the worker holds it. */
export const save = new RequestType<{ session: string; evenIfStripped: boolean }, void, void>("save");
/** Answers once the worker will not write the session's state again. */
export const forget = new RequestType<{ session: string }, void, void>("forget");

/** The error code for a request that came too late for this worker. It is one for the next. */
export const RETIRED = 1;
/** The error code for a request that failed, with a message for the user. */
export const FAILED = 2;

export function connectionOver(socket: Socket): MessageConnection {
  const reader = new SocketMessageReader(socket);
  // After a crash in mid-message, this timer would keep the other process alive for ever.
  reader.partialMessageTimeout = 0;
  const connection = createMessageConnection(reader, new SocketMessageWriter(socket));
  // Disposing rejects the requests that are still waiting.
  connection.onClose(() => {
    connection.dispose();
  });
  connection.onDispose(() => socket.end());
  return connection;
}

/** macOS allows 103 bytes. */
const LONGEST_SOCKET_PATH = 100;

/** The socket of a home's worker, in a folder that no other user can enter. */
export async function socketPath(home: string): Promise<string> {
  const { uid } = userInfo();
  let [folder, name] = [join(home, "run"), "worker.sock"];
  if (Buffer.byteLength(join(folder, name)) > LONGEST_SOCKET_PATH) {
    // Not TMPDIR, which may differ between an editor and a terminal.
    [folder, name] = [`/tmp/ds4-code-${uid}`, `${createHash("sha1").update(home).digest("hex")}.sock`];
  }
  await mkdir(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const found = await lstat(folder);
  if (!found.isDirectory() || found.uid !== uid || (found.mode & 0o077) !== 0) {
    throw new Error(`${folder} must be a folder of yours that no other user can enter.`);
  }
  return join(folder, name);
}
