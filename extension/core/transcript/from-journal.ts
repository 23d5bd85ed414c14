// How the journal's entries look in the panel: without token ids, and with long texts clipped.
import type { ToolCall, ToolMessage } from "../../dialects/messages.ts";
import type { Entry } from "../../sessions/entries.ts";
import type { Call, Item, Placed } from "./items.ts";

const LONGEST_TEXT = 12_000;

export function itemOf(entry: Exclude<Entry, ToolMessage>, place: Placed): Item {
  switch (entry.role) {
    case "user":
      return { kind: "prompt", ...place, text: entry.text, labels: entry.labels ?? [] };
    case "note":
      return {
        kind: "note",
        ...place,
        ...clip(entry.text),
        compaction: entry.compaction !== undefined,
        changedFiles: entry.changedFiles,
      };
    case "assistant": {
      const { reasoning, reasoningMs, text, calls, ending } = entry;
      const state = ending === "stopped" ? "stopped" : "complete";
      return { kind: "reply", ...place, reasoning, reasoningMs, text, calls: calls.map(pendingCall), state };
    }
  }
}

export function answered(call: Call, result: Extract<Entry, ToolMessage>): Call {
  const { text, clipped } = clip(result.text);
  return {
    ...call,
    state: result.failed ? "failed" : "done",
    result: text,
    diff: result.diff,
    clipped: call.clipped || clipped,
  };
}

/** A call and its result in full, for reading in an editor. */
export function wholeCall(call: ToolCall, result = ""): string {
  const values = Object.entries(call.arguments).map(([name, value]) => `${name}: ${asText(value)}`);
  return [call.name, ...values, "", result].join("\n");
}

function pendingCall(call: ToolCall): Call {
  const values = Object.entries(call.arguments).map(([name, value]) => ({ name, ...clip(asText(value)) }));
  return {
    name: call.name,
    arguments: Object.fromEntries(values.map(({ name, text }) => [name, text])),
    state: "pending",
    result: "",
    clipped: values.some(({ clipped }) => clipped),
  };
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function clip(text: string): { text: string; clipped: boolean } {
  if (text.length <= LONGEST_TEXT) return { text, clipped: false };
  const half = LONGEST_TEXT / 2;
  return { text: `${text.slice(0, half)}\n…\n${text.slice(-half)}`, clipped: true };
}
