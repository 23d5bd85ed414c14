// What a user can ask of the worker outside a turn. None of it starts one.
import type { ReplyRequest } from "./model.ts";
import type { EngineSettings } from "../worker/protocol.ts";
import * as protocol from "../worker/protocol.ts";
import type { Link } from "./worker-link.ts";
import { findWorker } from "./worker-link.ts";

/** Resolves once the session's state is on disk. */
export async function saveState(home: string, session: string, evenIfStripped: boolean): Promise<void> {
  await withWorker(home, ({ connection }) =>
    connection.sendRequest(protocol.save, { session, evenIfStripped }),
  );
}

export async function forgetState(home: string, session: string): Promise<void> {
  await withWorker(home, ({ connection }) => connection.sendRequest(protocol.forget, { session }));
}

export async function prefetch(home: string, settings: EngineSettings, request: ReplyRequest): Promise<void> {
  await withWorker(home, ({ connection }) =>
    connection.sendRequest(protocol.prefetch, { settings, request }),
  );
}

/** Frees the model once the running turns have finished. Resolves then, with whether there was a worker. */
export function unloadModel(home: string): Promise<boolean> {
  return withWorker(home, ({ connection, closed }) =>
    connection.sendNotification(protocol.retire, {}).then(() => closed),
  );
}

/** Ends the worker now. Resolves when it has gone, with whether there was one. */
export function stopWorker(home: string): Promise<boolean> {
  return withWorker(home, ({ connection, closed }) =>
    connection.sendNotification(protocol.stop, {}).then(() => closed),
  );
}

async function withWorker(home: string, use: (link: Link) => Promise<void>): Promise<boolean> {
  const link = await findWorker(home);
  if (!link) return false;
  try {
    await use(link);
    return true;
  } finally {
    link.connection.dispose();
  }
}
