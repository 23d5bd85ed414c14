import { CancellationTokenSource, ResponseError } from "vscode-jsonrpc/node";
import type { AssistantMessage } from "../dialects/messages.ts";
import { unsaid } from "../dialects/messages.ts";
import type { Installation } from "../base/paths.ts";
import type { Model, ReplyEvent, ReplyRequest } from "./model.ts";
import { identifyModel } from "./model-file.ts";
import type { EngineSettings } from "../worker/protocol.ts";
import * as protocol from "../worker/protocol.ts";
import { prefetch } from "./worker-control.ts";
import type { Link } from "./worker-link.ts";
import { reachWorker, workerLog } from "./worker-link.ts";

export interface LocalModelOptions {
  readonly home: string;
  readonly installation: Installation;
  /** Asked for at the start of each turn. */
  readonly settings: () => EngineSettings;
}

interface Turn {
  readonly settings: EngineSettings;
  link?: Link;
  hasRestarted?: boolean;
}

type OnEvent = (event: ReplyEvent) => void;

/** Replies from the user's worker, which is started when it is first needed. */
export class LocalModel implements Model {
  readonly #options: LocalModelOptions;
  readonly #turns = new Map<string, Turn>();

  constructor(options: LocalModelOptions) {
    this.#options = options;
  }

  async reply(request: ReplyRequest, onEvent: OnEvent, signal: AbortSignal): Promise<AssistantMessage> {
    const turn = this.#turns.get(request.session) ?? { settings: this.#options.settings() };
    this.#turns.set(request.session, turn);
    for (;;) {
      const link = (turn.link ??= await this.#connect(turn, onEvent, signal));
      if (!link || signal.aborted) return unsaid("stopped");
      try {
        return await ask(link, turn.settings, request, onEvent, signal);
      } catch (error) {
        const code = error instanceof ResponseError ? error.code : undefined;
        if (code === protocol.FAILED) throw error;
        link.connection.dispose();
        turn.link = undefined;
        if (code !== protocol.RETIRED) this.#onCrash(turn, onEvent, error);
      }
    }
  }

  prefetch(request: ReplyRequest): void {
    const settings = this.#turns.get(request.session)?.settings ?? this.#options.settings();
    // The request itself will report whatever is wrong.
    prefetch(this.#options.home, settings, request).catch(() => undefined);
  }

  endTurn(session: string): void {
    this.#turns.get(session)?.link?.connection.dispose();
    this.#turns.delete(session);
  }

  dispose(): void {
    for (const session of this.#turns.keys()) this.endTurn(session);
  }

  async #connect(turn: Turn, onEvent: OnEvent, signal: AbortSignal): Promise<Link | undefined> {
    const { home, installation } = this.#options;
    // A wrong path is no reason to start a worker.
    await identifyModel(turn.settings.path);
    const link = await reachWorker(home, installation, () => onEvent({ type: "waiting" }), signal);
    // Between replies, a worker may go without anything being lost.
    void link?.closed.then(() => {
      if (turn.link === link) turn.link = undefined;
    });
    return link;
  }

  #onCrash(turn: Turn, onEvent: OnEvent, cause: unknown): void {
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

async function ask(
  { connection }: Link,
  settings: EngineSettings,
  request: ReplyRequest,
  onEvent: OnEvent,
  signal: AbortSignal,
): Promise<AssistantMessage> {
  const cancellation = new CancellationTokenSource();
  const cancel = () => cancellation.cancel();
  const listening = connection.onNotification(protocol.replyEvent, onEvent);
  signal.addEventListener("abort", cancel);
  try {
    return await connection.sendRequest(protocol.reply, { settings, request }, cancellation.token);
  } finally {
    signal.removeEventListener("abort", cancel);
    listening.dispose();
  }
}
