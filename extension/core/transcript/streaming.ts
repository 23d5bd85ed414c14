// Builds up a reply as it streams. The host and the webview both run this, so only each new part passes between them.
import type { ReplyPart } from "../../dialects/messages.ts";
import { interpretArguments } from "./call-arguments.ts";
import type { CallItem, ReplyItem } from "./items.ts";

export function appendPart(reply: ReplyItem, part: ReplyPart): ReplyItem {
  switch (part.type) {
    case "reasoning":
      return { ...reply, reasoning: reply.reasoning + part.text };
    case "text":
      return { ...reply, text: reply.text + part.text };
    case "call": {
      const call: CallItem = {
        name: part.name,
        arguments: {},
        state: "sampling",
        result: "",
        clipped: false,
      };
      const { calls } = changeCall(reply, reply.calls.length - 1, (last) =>
        interpretArguments({ ...last, state: "pending" }),
      );
      return { ...reply, calls: [...calls, call] };
    }
    case "argument":
      return changeCall(reply, reply.calls.length - 1, (call) => {
        const text = (call.arguments[part.name] ?? "") + part.text;
        return interpretArguments({ ...call, arguments: { ...call.arguments, [part.name]: text } });
      });
  }
}

export function changeCall(
  reply: ReplyItem,
  index: number,
  change: (call: CallItem) => Partial<CallItem>,
): ReplyItem {
  return {
    ...reply,
    calls: reply.calls.map((call, at) => (at === index ? { ...call, ...change(call) } : call)),
  };
}
