import type { AssistantMessage } from "../dialects/messages.ts";
import { unsaid } from "../dialects/messages.ts";
import type { ReplyEvent, ReplyRequest } from "../models/model.ts";
import type { KvMaker } from "./kv-file.ts";
import { duration } from "../base/wording.ts";
import { decode } from "./decode.ts";
import { Drafter } from "./drafts/drafter.ts";
import type { LoadedModel } from "./load.ts";
import type { Prompt } from "./prompt.ts";
import { PromptBuilder } from "./prompt.ts";
import type { ReadAhead } from "./read-ahead.ts";
import { StateCache } from "./state-cache.ts";
import { KvSequence } from "./kv-sequence.ts";

type Emit = (event: ReplyEvent) => void;

/** Kept free for the tokens that close a reply which is cut off. */
const CLOSING_TOKENS = 24;
/** The end of an unfinished input may merge with what is added to it. */
const UNSETTLED_TOKENS = 4;
const AUTOSAVE_INTERVAL_MS = 5 * 60_000;

/** Answers requests on one loaded model, one at a time. */
export class Replier {
  readonly cache: StateCache;
  readonly #model: LoadedModel;
  readonly #timeline: KvSequence;
  readonly #prompts: PromptBuilder;
  readonly #built = new WeakMap<ReplyRequest, Promise<Prompt>>();
  readonly #drafter: Drafter;
  #wasAtMaxEffort = false;

  constructor(model: LoadedModel, home: string, maker: KvMaker) {
    this.#model = model;
    this.#timeline = new KvSequence(model.engine, model.batchSize);
    this.#prompts = new PromptBuilder(model);
    this.#drafter = new Drafter(model);
    this.cache = new StateCache(home, maker, this.#timeline);
  }

  async reply(request: ReplyRequest, emit: Emit, signal: AbortSignal): Promise<AssistantMessage> {
    const model = this.#model;
    const { textLimit } = request;
    const prompt = await this.promptFor(request);
    const usage = { tokens: prompt.tokens.length, limit: model.contextSize };
    const room = this.#roomAfter(prompt, request);
    if (room < (textLimit ?? 1)) return { ...unsaid("out-of-room"), usage };
    // The drafter gets ready while the engine reads.
    const [isReached, drafts] = await Promise.all([
      this.#reach(request, prompt, emit, signal),
      this.#drafter.begin(request, prompt),
    ]);
    if (!isReached) return unsaid("stopped");

    const { tokens, ...said } = await decode({
      model,
      timeline: this.#timeline,
      grammar: prompt.grammar,
      drafts,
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
        tokenizer: model.vocabulary.fingerprint,
        tokens: [...prompt.tokens.subarray(prompt.replyStart), ...tokens],
      },
      usage: { ...usage, tokens: usage.tokens + tokens.length },
    };
  }

  async readAhead(request: ReplyRequest, ahead: ReadAhead): Promise<void> {
    const prompt = await this.promptFor(request);
    if (this.#roomAfter(prompt, request) < 1 || ahead.signal.aborted) return;
    const until = Math.max(prompt.prefixLength, prompt.replyStart - UNSETTLED_TOKENS);
    ahead.begin(() =>
      prompt.tokens.subarray(0, Math.min(until, this.#timeline.length + this.#model.batchSize)),
    );
    await this.cache.prepare(request, prompt);
    await this.#prefill(prompt, until, ahead.signal, () => ahead.endPass());
  }

  promptFor(request: ReplyRequest): Promise<Prompt> {
    const prompt = this.#built.get(request) ?? this.#prompts.build(request);
    this.#built.set(request, prompt);
    return prompt;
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

  #roomAfter({ tokens }: Prompt, { headroom }: ReplyRequest): number {
    return Math.floor(this.#model.contextSize * (1 - headroom)) - CLOSING_TOKENS - tokens.length;
  }

  /** Makes the engine's state match the prompt, and tells the user how that goes. */
  async #reach(request: ReplyRequest, prompt: Prompt, emit: Emit, signal: AbortSignal): Promise<boolean> {
    await this.cache.prepare(request, prompt);
    const cached = this.#timeline.length;
    const total = prompt.tokens.length - cached;
    const isAtMaxEffort = request.thinking === "max";
    const newEffort =
      isAtMaxEffort === this.#wasAtMaxEffort ? undefined : "the level of thinking has changed";
    this.#wasAtMaxEffort = isAtMaxEffort;
    const shortfall = this.cache.takeShortfall() ?? newEffort;
    // A state never holds the tokens that closed the last reply.
    let why = cached < prompt.answeredLength - UNSETTLED_TOKENS ? shortfall : undefined;
    const began = performance.now();

    emit({ type: "prefill", done: 0, total, cached });
    return this.#prefill(prompt, prompt.tokens.length, signal, (length) => {
      const done = length - cached;
      emit({ type: "prefill", done, total, cached });
      // The first pass tells how fast this machine reads.
      if (why) emit(rereadingNotice(why, total, ((performance.now() - began) * total) / done));
      why = undefined;
    });
  }

  #prefill(
    prompt: Prompt,
    until: number,
    signal: AbortSignal,
    onPass: (length: number) => void,
  ): Promise<boolean> {
    return this.#timeline.prefill({
      ...prompt,
      until,
      signal,
      onPass: async (length) => {
        this.cache.markUnsaved();
        onPass(length);
        if (length === prompt.prefixLength) await this.cache.savePrefix(prompt);
      },
    });
  }
}

function rereadingNotice(why: string, tokens: number, ms: number): ReplyEvent {
  const text = `The model is reading this conversation again, because ${why}: ${tokens.toLocaleString("en")} tokens, about ${duration(ms / 1000)}.`;
  return { type: "notice", text };
}
