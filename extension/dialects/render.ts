import type { Dialect, Input, Markup, TextPart } from "./dialect.ts";
import { plain, trusted } from "./dialect.ts";
import { pythonJson } from "./text.ts";
import type { AssistantMessage, Message, ToolCall } from "./messages.ts";

/** What the model was given, and its answer. The last exchange of a conversation has none yet. */
export interface Exchange {
  readonly input: Input[];
  reply?: AssistantMessage;
}

export function exchangesOf(messages: readonly Message[]): Exchange[] {
  let current: Exchange = { input: [] };
  const exchanges = [current];
  for (const message of messages) {
    if (message.role === "assistant") {
      current.reply = message;
      exchanges.push((current = { input: [] }));
    } else {
      current.input.push(message);
    }
  }
  return exchanges;
}

/** A reply that this model did not sample, spelled as if it had. */
export function renderReply(dialect: Dialect, reply: AssistantMessage, thinks: boolean): TextPart[] {
  return [
    trusted(dialect.replyStart(thinks)),
    ...(thinks ? [plain(reply.reasoning), trusted(dialect.thinkingEnd)] : []),
    plain(reply.text),
    ...renderCalls(dialect.markup, reply),
    trusted(dialect.turnEnd),
  ];
}

function renderCalls(markup: Markup, { text, calls }: AssistantMessage): TextPart[] {
  if (calls.length === 0) return [];
  const each = calls.flatMap((call, index) => [
    trusted(index === 0 ? markup.lead(text) + markup.open : markup.separator),
    ...renderCall(markup, call),
  ]);
  return [...each, trusted(markup.close)];
}

function renderCall(markup: Markup, call: ToolCall): TextPart[] {
  const entries = Object.entries(call.arguments);
  const each = entries.flatMap(([name, value], index) => {
    const isString = typeof value === "string";
    return [
      trusted(markup.openArgument(identifier(name), isString, index)),
      plain(isString ? quoted(markup, value) : pythonJson(value)),
      trusted(markup.closeArgument(isString)),
    ];
  });
  return [
    trusted(markup.openCall(identifier(call.name))),
    ...each,
    trusted(markup.closeCall(entries.length)),
  ];
}

function quoted(markup: Markup, text: string): string {
  return markup.quoting === "json" ? JSON.stringify(text).slice(1, -1) : text;
}

/** Names go into trusted text, and a call from elsewhere may have any. */
function identifier(name: string): string {
  return name.replace(/[^\w.-]/g, "_");
}
