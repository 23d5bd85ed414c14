// The engine process. A host starts it as `node worker.js HOME`, and it outlives that host.
import { once } from "node:events";
import { chmod, rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { ResponseError } from "vscode-jsonrpc/node";
import { messageOf } from "../base/errors.ts";
import { tryLock } from "../base/lock.ts";
import * as protocol from "./protocol.ts";
import { installationAt, OWNER_ONLY_FILE } from "../base/paths.ts";
import type { Client } from "./service.ts";
import { RetiredError, Service } from "./service.ts";

/** For requests that were still waiting to hear that they came too late. */
const LAST_ANSWERS_MS = 30;

function serve(service: Service, socket: Socket): void {
  const connection = protocol.connectionOver(socket);
  const gone = new AbortController();
  const client: Client = {
    emit(event) {
      // A host that has just gone needs no events.
      if (!gone.signal.aborted)
        connection.sendNotification(protocol.replyEvent, event).catch(() => undefined);
    },
  };
  connection.onDispose(() => {
    gone.abort();
    service.leave(client);
  });

  connection.onRequest(protocol.hello, () => protocol.GREETING);
  connection.onNotification(protocol.retire, () => service.retire());
  connection.onNotification(protocol.stop, () => service.stop());
  connection.onRequest(protocol.prefetch, ({ settings, request }) => {
    service.prefetch(settings, request).catch(console.error);
  });
  connection.onRequest(protocol.resident, () => service.resident ?? null);
  connection.onRequest(protocol.save, ({ session, evenIfStripped }) =>
    service.save(session, evenIfStripped).catch(toResponse),
  );
  connection.onRequest(protocol.forget, ({ session }) => service.forget(session));
  connection.onRequest(protocol.reply, ({ settings, request }, cancellation) => {
    const cancelled = new AbortController();
    cancellation.onCancellationRequested(() => cancelled.abort());
    return service
      .reply(client, settings, request, AbortSignal.any([cancelled.signal, gone.signal]))
      .catch(toResponse);
  });
  connection.listen();
}

function toResponse(error: unknown): never {
  throw new ResponseError(
    error instanceof RetiredError ? protocol.RETIRED : protocol.FAILED,
    messageOf(error),
  );
}

async function main(home: string): Promise<void> {
  const release = await tryLock(home, "worker");
  if (!release) return;

  const path = await protocol.socketPath(home);
  const service = new Service(home, installationAt(import.meta.dirname).engine);
  const server = createServer((socket) => serve(service, socket));
  // With the lock in hand, a socket that is there is a dead worker's.
  await rm(path, { force: true });
  await once(server.listen(path), "listening");
  await chmod(path, OWNER_ONLY_FILE);
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => service.stop());

  await service.ended;
  server.close();
  await release();
  await sleep(LAST_ANSWERS_MS);
}

await main(process.argv[2] ?? "");
// Hosts learn that the worker is gone when their connections close.
process.exit();
