import { trusted } from "../dialects/dialect.ts";
import type { AssistantMessage, ReplyPart } from "../dialects/messages.ts";
import { ReplyReader } from "../dialects/parsing/reply-reader.ts";
import type { State } from "../dialects/parsing/states.ts";
import { isRepeating } from "../dialects/repetition.ts";
import type { ReplyEvent } from "../models/model.ts";
import type { Drafts } from "./drafts/drafter.ts";
import type { LoadedModel } from "./load.ts";
import type { KvSequence } from "./kv-sequence.ts";
import { pickTokens } from "./token-picker.ts";

export interface Decoding {
  readonly model: LoadedModel;
  /** Has logits after the prompt. */
  readonly timeline: KvSequence;
  readonly grammar: State;
  readonly drafts: Drafts;
  readonly maxTokens: number;
  readonly emit: (event: ReplyEvent) => void;
  readonly signal: AbortSignal;
}

/** Its tokens make a whole turn, however it ended. */
export type Decoded = Omit<AssistantMessage, "role" | "sampled" | "usage"> & { tokens: number[] };

type Ending = AssistantMessage["ending"];

const REPORT_INTERVAL_MS = 250;
/** A file may well repeat itself for longer than prose does. */
const REPETITION_SPAN = { prose: 512, calls: 8192 };
const REPETITION_CHECK_INTERVAL = 32;

export function decode(decoding: Decoding): Promise<Decoded> {
  return new Decoder(decoding).run();
}

class Decoder {
  readonly #job: Decoding;
  readonly #reader: ReplyReader;
  readonly #tokens: number[] = [];
  readonly #unsent: ReplyPart[] = [];
  readonly #began = performance.now();
  #reasoningMs: number | undefined;
  #reportedAt = -Infinity;
  #hasCheckpoint = false;

  constructor(job: Decoding) {
    this.#job = job;
    this.#reader = new ReplyReader(job.grammar, (part) => this.#unsent.push(part));
  }

  async run(): Promise<Decoded> {
    const { timeline, drafts, maxTokens } = this.#job;
    let step = await this.#sample([]);
    while (!step.ending) {
      await this.#checkpointAfterReasoning();
      const draft = drafts.next(maxTokens - this.#tokens.length);
      const pass = Int32Array.of(...step.pending, ...draft);
      const began = performance.now();
      const evaluating = timeline.evaluate(pass, draft.length + 1);
      // While the pass runs, this costs no time.
      this.#report();
      await evaluating;
      const ms = performance.now() - began;

      step = await this.#sample(draft);
      timeline.dropLast(draft.length - step.confirmed);
      drafts.record({ size: pass.length, ms, gained: step.confirmed + 1 });
    }
    return this.#finish(step.ending);
  }

  /** Samples from each output of the last pass in turn, for as long as that gives what was drafted. */
  async #sample(
    draft: readonly number[],
  ): Promise<{ confirmed: number; pending: Int32Array; ending?: Ending }> {
    for (let confirmed = 0; ; confirmed++) {
      const pending = await pickTokens(this.#job.model, this.#reader, confirmed);
      if (!pending) return { confirmed, pending: new Int32Array(), ending: "unfinished-call" };
      const ending = pending.length === 0 ? this.#endingByChoice() : this.#take(pending);
      if (ending || pending.length > 1 || pending[0] !== draft[confirmed])
        return { confirmed, pending, ending };
    }
  }

  /** Returns why the reply must end after these, if it must. */
  #take(tokens: Int32Array): Ending | undefined {
    const { model, drafts, maxTokens, signal } = this.#job;
    if (this.#reader.place === "reasoning") this.#reasoningMs = Math.round(performance.now() - this.#began);
    for (const token of tokens) {
      this.#reader.take(model.vocabulary.token(token));
      drafts.accept(token);
      this.#tokens.push(token);
    }

    const { place } = this.#reader;
    if (signal.aborted) return "stopped";
    if (place === "ambiguous") return "ambiguous-call";
    if (this.#reader.hasEnoughCalls) return "complete";
    if (this.#tokens.length >= maxTokens) return "out-of-room";
    if (this.#tokens.length % REPETITION_CHECK_INTERVAL !== 0) return undefined;
    const span = place === "reasoning" || place === "text" ? REPETITION_SPAN.prose : REPETITION_SPAN.calls;
    return isRepeating(this.#tokens, span) ? "repeating" : undefined;
  }

  #endingByChoice(): Ending {
    const { place } = this.#reader;
    return place === "markup" || place === "string" ? "unfinished-call" : "complete";
  }

  /** Dropping an unfinished call comes back to here, so the reasoning stays evaluated. */
  async #checkpointAfterReasoning(): Promise<void> {
    if (this.#hasCheckpoint || this.#reader.place === "reasoning") return;
    this.#hasCheckpoint = true;
    await this.#job.timeline.checkpoint();
  }

  #report(): void {
    for (const part of this.#unsent.splice(0)) this.#job.emit(part);
    if (performance.now() - this.#reportedAt < REPORT_INTERVAL_MS) return;
    this.#reportedAt = performance.now();
    this.#job.emit({ type: "decoded", tokens: this.#tokens.length });
  }

  async #finish(ending: Ending): Promise<Decoded> {
    const { dialect, engine, vocabulary } = this.#job.model;
    const { tokens: kept, ...said } = this.#reader.finish(ending === "complete");
    this.#report();
    // A reply that was ended among repeated calls has not closed their block.
    const callsEnd = this.#reader.hasEnoughCalls && ending === "complete" ? dialect.markup.close : "";
    const closing = (this.#reader.place === "reasoning" ? dialect.thinkingEnd : callsEnd) + dialect.turnEnd;
    const tokens = this.#tokens.slice(0, kept);
    // The start of a stray closing tag would only be imitated.
    const last = vocabulary.text(tokens.at(-1) ?? 0);
    if (ending === "unfinished-call" && last.endsWith("</") && said.text.endsWith(last)) {
      tokens.pop();
      said.text = said.text.slice(0, -last.length);
    }
    tokens.push(...(await engine.tokenize([trusted(closing)])));
    return { ...said, reasoningMs: this.#reasoningMs, ending, tokens };
  }
}
