import type { AssistantMessage } from "../chat/messages.ts";
import { unsaid } from "../chat/messages.ts";
import type { ReplyEvent, ReplyRequest } from "../models/model.ts";
import type { KvMaker } from "../sessions/kv-file.ts";
import { decode } from "./decode.ts";
import type { LoadedModel } from "./load.ts";
import type { Prompt } from "./prompt.ts";
import { PromptBuilder } from "./prompt.ts";
import { StateCache } from "./state-cache.ts";
import { Timeline } from "./timeline.ts";

type Emit = (event: ReplyEvent) => void;

/** Kept free for the tokens that close a reply which is cut off. */
const CLOSING_TOKENS = 24;
const AUTOSAVE_INTERVAL_MS = 5 * 60_000;

/** Answers requests on one loaded model, one at a time. */
export class Replier {
  readonly cache: StateCache;
  readonly #model: LoadedModel;
  readonly #timeline: Timeline;
  readonly #prompts: PromptBuilder;

  constructor(model: LoadedModel, home: string, maker: KvMaker) {
    this.#model = model;
    this.#timeline = new Timeline(model.engine, model.batchSize);
    this.#prompts = new PromptBuilder(model);
    this.cache = new StateCache(home, maker, this.#timeline);
  }

  async reply(request: ReplyRequest, emit: Emit, signal: AbortSignal): Promise<AssistantMessage> {
    const { dialect, vocabulary, contextSize: limit } = this.#model;
    const { textLimit } = request;
    const thinks = dialect.thinks(request.thinking && textLimit === undefined);
    const prompt = await this.#prompts.build(request, thinks);
    const room = Math.floor(limit * (1 - request.headroom)) - CLOSING_TOKENS - prompt.tokens.length;
    if (room < (textLimit ?? 1))
      return { ...unsaid("out-of-room"), usage: { tokens: prompt.tokens.length, limit } };
    if (!(await this.#reach(request, prompt, emit, signal))) return unsaid("stopped");

    const { tokens, ...said } = await decode(this.#model, this.#timeline, {
      tools: textLimit === undefined ? request.tools : [],
      thinks,
      maxTokens: textLimit ?? room,
      emit,
      signal,
    });
    const failure = this.cache.takeFailure();
    if (failure) emit({ type: "notice", text: failure });
    return {
      role: "assistant",
      ...said,
      sampled: {
        tokenizer: vocabulary.fingerprint,
        tokens: [...prompt.tokens.subarray(prompt.replyStart), ...tokens],
      },
      usage: { tokens: prompt.tokens.length + tokens.length, limit },
    };
  }

  /** For between replies, when the host is busy with the calls. */
  async autosave(): Promise<void> {
    if (this.cache.unsavedForMs >= AUTOSAVE_INTERVAL_MS) await this.cache.save();
  }

  async close(): Promise<void> {
    await this.cache.save();
    await this.cache.flush();
    await this.#model.engine.close();
  }

  /** Makes the engine's state match the prompt. */
  async #reach(request: ReplyRequest, prompt: Prompt, emit: Emit, signal: AbortSignal): Promise<boolean> {
    const whyNotSaved = await this.cache.prepare(request, prompt);
    const cached = this.#timeline.length;
    const total = prompt.tokens.length - cached;
    const rereads =
      cached <= prompt.prefixLength && request.messages.some(({ role }) => role === "assistant");
    let why = rereads ? whyNotSaved : undefined;
    const began = performance.now();

    emit({ type: "prefill", done: 0, total, cached });
    return this.#timeline.prefill({
      ...prompt,
      signal,
      onPass: async (length) => {
        const done = length - cached;
        emit({ type: "prefill", done, total, cached });
        // The first pass tells how fast this machine reads.
        if (why)
          emit({
            type: "notice",
            text: rereadingNotice(why, total, ((performance.now() - began) * total) / done),
          });
        why = undefined;
        if (length === prompt.prefixLength) await this.cache.savePrefix(prompt);
      },
    });
  }
}

function rereadingNotice(why: string, tokens: number, ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const duration = seconds < 90 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  return `The model is reading this conversation again, because ${why}: ${tokens.toLocaleString("en")} tokens, about ${duration}.`;
}
