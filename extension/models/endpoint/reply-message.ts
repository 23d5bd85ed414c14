import { createHash } from "node:crypto";
import { type AssistantMessage, unsaid } from "../../dialects/messages.ts";
import type { ReplyListener, ReplyRequest } from "../model.ts";
import { estimateTokens, LEAST_CREDIBLE_COUNT, promptCharacters, wasTruncated } from "./prompt-size.ts";
import type { ReplyStream } from "./reply-stream.ts";
import { toChatTools, WIRE_FORMAT } from "./request-body.ts";

/** The finish reasons of a complete reply. Any other, such as `insufficient_system_resource`, is a failure. */
export const FINISH_REASONS = ["stop", "tool_calls", "length", "content_filter"] as const;

/** Builds the message for a stream that has ended or was stopped. Throws if the reply has to be discarded. */
export function buildMessage(
  stream: ReplyStream,
  request: ReplyRequest,
  { endpoint, model: requested, limit }: { endpoint: string; model: string; limit: number },
  onEvent: ReplyListener,
  signal: AbortSignal,
): AssistantMessage {
  if (signal.aborted && stream.isEmpty) return unsaid("stopped");
  const { reasoning, reasoningMs, reasoningCutBy, reasoningField, text } = stream;
  const model = stream.model ?? requested;
  const counted = stream.usage && stream.usage.prompt >= LEAST_CREDIBLE_COUNT ? stream.usage : undefined;
  const discard = (why: string) => {
    onEvent({ type: "restart" });
    return new Error(`The server at ${new URL(endpoint).host} ${why}`);
  };
  if (stream.finishReason === "content_filter")
    throw discard("withheld the reply: its content filter stopped it.");
  if (counted && wasTruncated(request, endpoint, model, counted.prompt)) {
    throw discard(
      `cut the conversation to ${counted.prompt.toLocaleString("en")} tokens, so its reply was dropped. ` +
        "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), and put that size in ds4.contextSize or --ctx.",
    );
  }

  const tokens = counted ? counted.prompt + counted.reply : estimateTokens(request, endpoint);
  const isFull = tokens >= limit * (1 - request.headroom);
  return {
    ...unsaid("stopped"),
    reasoning,
    reasoningMs,
    reasoningCutBy,
    text,
    ...(!signal.aborted && outcomeOf(stream, request, isFull, onEvent)),
    served: {
      endpoint,
      model,
      wire: WIRE_FORMAT,
      reasoningField,
      tools: hash(toChatTools(request.tools)),
      promptCharacters: promptCharacters(request),
      promptTokens: counted?.prompt,
    },
    usage: { tokens, limit },
  };
}

function outcomeOf(
  stream: ReplyStream,
  { messages, textLimit }: ReplyRequest,
  isFull: boolean,
  onEvent: ReplyListener,
): Pick<AssistantMessage, "ending" | "calls"> {
  const without = (ending: AssistantMessage["ending"]) => ({ ending, calls: [] });
  if (stream.isRepeating) return without("repeating");
  if (textLimit !== undefined) return without("complete");
  if (stream.finishReason === "length") {
    if (isFull) return without("out-of-room");
    if (stream.hasCalls) return without("unfinished-call");
    onEvent({ type: "notice", text: "The server cut this reply short, at its limit for one reply." });
    return without("complete");
  }
  const earlier = messages.flatMap((message) => (message.role === "assistant" ? message.calls : []));
  const calls = stream.calls(earlier.map(({ id }) => id));
  return calls ? { ending: "complete", calls } : without("malformed-call");
}

function hash(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}
