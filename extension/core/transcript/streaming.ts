// Host and webview both grow a reply with this, so only each new part has to pass between them.
import type { ReplyPart } from "../../dialects/messages.ts";
import type { Call, ReplyItem } from "./items.ts";

export function grow(reply: ReplyItem, part: ReplyPart): ReplyItem {
  switch (part.type) {
    case "reasoning":
      return { ...reply, reasoning: reply.reasoning + part.text };
    case "text":
      return { ...reply, text: reply.text + part.text };
    case "call": {
      const call: Call = { name: part.name, arguments: {}, state: "sampling", result: "", clipped: false };
      return {
        ...reply,
        calls: [...reply.calls.map((whole): Call => ({ ...whole, state: "pending" })), call],
      };
    }
    case "argument":
      return changeCall(reply, reply.calls.length - 1, (call) => ({
        arguments: { ...call.arguments, [part.name]: (call.arguments[part.name] ?? "") + part.text },
      }));
  }
}

export function changeCall(
  reply: ReplyItem,
  index: number,
  change: (call: Call) => Partial<Call>,
): ReplyItem {
  return {
    ...reply,
    calls: reply.calls.map((call, at) => (at === index ? { ...call, ...change(call) } : call)),
  };
}
