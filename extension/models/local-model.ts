import { CancellationTokenSource, ResponseError } from "vscode-jsonrpc/node";
import type { Installation } from "../base/paths.ts";
import { type AssistantMessage, unsaid } from "../dialects/messages.ts";
import { identifyModel } from "../worker/shared/model-file.ts";
import type { EngineSettings } from "../worker/shared/protocol.ts";
import * as protocol from "../worker/shared/protocol.ts";
import type { Model, ReplyListener, ReplyRequest } from "./model.ts";
import { connectOrStartWorker, withWorker, type WorkerConnection, workerLog } from "./worker-client.ts";

export interface LocalModelOptions {
  readonly home: string;
  readonly installation: Installation;
  /** Called at the start of each turn, so that changed settings never apply in the middle of one. */
  readonly settings: () => EngineSettings;
}

interface Turn {
  readonly settings: EngineSettings;
  worker?: WorkerConnection;
  hasRestarted?: boolean;
}

/** Gets replies from the worker. It starts the worker when needed, and restarts it once in a turn if it crashes. */
export class LocalModel implements Model {
  readonly #options: LocalModelOptions;
  readonly #turns = new Map<string, Turn>();

  constructor(options: LocalModelOptions) {
    this.#options = options;
  }

  async reply(
    request: ReplyRequest,
    onEvent: ReplyListener,
    signal: AbortSignal,
    answerNow?: AbortSignal,
  ): Promise<AssistantMessage> {
    const turn = this.#turns.get(request.session) ?? { settings: this.#options.settings() };
    this.#turns.set(request.session, turn);
    for (;;) {
      const worker = (turn.worker ??= await this.#connect(turn, onEvent, signal));
      if (!worker || signal.aborted) return unsaid("stopped");
      try {
        return await requestReply(worker, turn.settings, request, onEvent, signal, answerNow);
      } catch (error) {
        const code = error instanceof ResponseError ? error.code : undefined;
        if (code === protocol.FAILED) throw error;
        worker.connection.dispose();
        turn.worker = undefined;
        if (code !== protocol.RETIRED) this.#onCrash(turn, onEvent, error);
      }
    }
  }

  prefetch(request: ReplyRequest): void {
    const settings = this.#turns.get(request.session)?.settings ?? this.#options.settings();
    // Errors are ignored here, because the real request will report them.
    withWorker(this.#options.home, ({ connection }) =>
      connection.sendRequest(protocol.prefetch, { settings, request }),
    ).catch(() => undefined);
  }

  endTurn(session: string): void {
    this.#turns.get(session)?.worker?.connection.dispose();
    this.#turns.delete(session);
  }

  dispose(): void {
    for (const session of this.#turns.keys()) this.endTurn(session);
  }

  async #connect(
    turn: Turn,
    onEvent: ReplyListener,
    signal: AbortSignal,
  ): Promise<WorkerConnection | undefined> {
    const { home, installation } = this.#options;
    // This throws for a wrong path, before a worker is started in vain.
    await identifyModel(turn.settings.path);
    const worker = await connectOrStartWorker(home, installation, () => onEvent({ type: "waiting" }), signal);
    // If the worker exits between two replies, nothing is lost and the next reply connects again.
    void worker?.closed.then(() => {
      if (turn.worker === worker) turn.worker = undefined;
    });
    return worker;
  }

  #onCrash(turn: Turn, onEvent: ReplyListener, cause: unknown): void {
    if (turn.hasRestarted) {
      const log = workerLog(this.#options.home);
      throw new Error(
        `The engine died again, perhaps for lack of memory. The conversation is safe. Its log is ${log}.`,
        { cause },
      );
    }
    turn.hasRestarted = true;
    onEvent({ type: "restart" });
    onEvent({
      type: "notice",
      text: "The engine died, and is being started again. The conversation is safe.",
    });
  }
}

async function requestReply(
  { connection }: WorkerConnection,
  settings: EngineSettings,
  request: ReplyRequest,
  onEvent: ReplyListener,
  signal: AbortSignal,
  answerNow: AbortSignal | undefined,
): Promise<AssistantMessage> {
  const cancellation = new CancellationTokenSource();
  const cancel = () => cancellation.cancel();
  const listening = connection.onNotification(protocol.replyEvent, onEvent);
  signal.addEventListener("abort", cancel);
  // If the worker has died, the request for the reply reports that.
  const endReasoning = () => void connection.sendNotification(protocol.answerNow, {}).catch(() => undefined);
  answerNow?.addEventListener("abort", endReasoning);
  try {
    const reply = connection.sendRequest(protocol.reply, { settings, request }, cancellation.token);
    if (answerNow?.aborted) endReasoning();
    return await reply;
  } finally {
    answerNow?.removeEventListener("abort", endReasoning);
    signal.removeEventListener("abort", cancel);
    listening.dispose();
  }
}
