import { trusted } from "../chat/dialects/dialect.ts";
import type { AssistantMessage, ToolSchema } from "../chat/messages.ts";
import { replyGrammar } from "../chat/parsing/grammar.ts";
import { ReplyReader } from "../chat/parsing/reply-reader.ts";
import type { Place } from "../chat/parsing/states.ts";
import type { ReplyEvent } from "../models/model.ts";
import type { LoadedModel } from "./load.ts";
import { isRepeating } from "./repetition.ts";
import type { Timeline } from "./timeline.ts";
import { pickTokens } from "./token-picker.ts";

export interface Decoding {
  readonly tools: readonly ToolSchema[];
  readonly thinks: boolean;
  readonly maxTokens: number;
  readonly emit: (event: ReplyEvent) => void;
  readonly signal: AbortSignal;
}

export type Decoded = Omit<AssistantMessage, "role" | "sampled" | "usage"> & { tokens: number[] };

type Ending = AssistantMessage["ending"];

const REPORT_INTERVAL_MS = 250;
/** A file may well repeat itself for longer than prose does. */
const REPETITION_SPAN = { prose: 512, calls: 8192 };
const REPETITION_CHECK_INTERVAL = 32;

/** Samples a reply from the timeline's last logits. Its tokens make a whole turn, however it ended. */
export async function decode(model: LoadedModel, timeline: Timeline, decoding: Decoding): Promise<Decoded> {
  const { dialect, engine, vocabulary } = model;
  const { tools, thinks, emit } = decoding;
  const grammar = replyGrammar(dialect, tools, thinks, (text) => vocabulary.spell(text));
  const reader = new ReplyReader(grammar, emit);
  const tokens: number[] = [];
  const began = performance.now();
  let reasoningMs: number | undefined;
  let reportedAt = 0;
  let hasCheckpoint = false;

  let ending: Ending | undefined;
  while (!ending) {
    const now = performance.now();
    if (reader.place === "reasoning") reasoningMs = Math.round(now - began);
    if (now - reportedAt >= REPORT_INTERVAL_MS) {
      reportedAt = now;
      emit({ type: "decoded", tokens: tokens.length });
    }

    const next = await pickTokens(model, reader);
    if (next.length === 0) {
      ending = endingAt(reader.place);
      break;
    }
    // Dropping an unfinished call comes back here, and keeps the reasoning evaluated.
    if (reader.place === "text" && !hasCheckpoint) {
      await timeline.checkpoint();
      hasCheckpoint = true;
    }
    for (const id of next) reader.take(vocabulary.token(id));
    tokens.push(...next);
    ending = reasonToStop(tokens, reader.place, decoding);
    if (!ending) await timeline.evaluate(next, 1);
  }

  const { tokens: kept, ...said } = reader.finish(ending === "complete");
  const closing = (reader.place === "reasoning" ? dialect.thinkingEnd : "") + dialect.turnEnd;
  return {
    ...said,
    reasoningMs,
    ending,
    tokens: [...tokens.slice(0, kept), ...(await engine.tokenize([trusted(closing)]))],
  };
}

function endingAt(place: Place): Ending {
  return place === "markup" || place === "string" ? "unfinished-call" : "complete";
}

function reasonToStop(
  tokens: readonly number[],
  place: Place,
  { maxTokens, signal }: Decoding,
): Ending | undefined {
  if (signal.aborted) return "stopped";
  if (place === "ambiguous") return "ambiguous-call";
  if (tokens.length >= maxTokens) return "out-of-room";
  const span = place === "reasoning" || place === "text" ? REPETITION_SPAN.prose : REPETITION_SPAN.calls;
  return tokens.length % REPETITION_CHECK_INTERVAL === 0 && isRepeating(tokens, span)
    ? "repeating"
    : undefined;
}
