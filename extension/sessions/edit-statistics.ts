import type { AssistantMessage, ToolCall } from "../dialects/messages.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Entry } from "./entries.ts";
import type { SessionStore } from "./store.ts";

export interface EditCounts {
  /** The edits that were made or refused. An edit that the user declined or stopped is not counted. */
  edits: number;
  refused: number;
  /** The number of edits whose size in tokens is known. `tokens` is the sum of those sizes. */
  measured: number;
  tokens: number;
}

/** Counts the edits of all stored sessions, by edit mode. */
export async function countEdits(store: SessionStore): Promise<Record<EditMode, EditCounts>> {
  const none = () => ({ edits: 0, refused: 0, measured: 0, tokens: 0 });
  const counts = { tag: none(), crc: none(), replace: none() };
  // A fork repeats the entries of the session that it came from.
  const counted = new Set<string>();
  for (const id of await store.ids()) {
    const session = await store.open(id).catch(() => undefined);
    if (!session) continue;
    let reply: AssistantMessage | undefined;
    for (const entry of session.entries) {
      if (entry.role === "assistant") reply = entry;
      else if (reply && !entry.imported && !counted.has(entry.id))
        count(entry, reply, counts[session.header.editMode]);
      counted.add(entry.id);
    }
  }
  return counts;
}

function count(entry: Entry, reply: AssistantMessage, counts: EditCounts): void {
  const call = entry.role === "tool" ? reply.calls.find(({ id }) => id === entry.callId) : undefined;
  // An edit that was refused while it streamed leaves no call, only a note.
  if (call?.name !== "edit" && entry.role !== "note") return;
  const wasMade = entry.role === "tool" && !entry.failed;
  if (!wasMade && entry.details?.kind !== "refusedEdit") return;

  counts.edits++;
  if (!wasMade) counts.refused++;
  if (call && reply.sampled) {
    counts.measured++;
    counts.tokens += reply.sampled.tokens.length * shareOf(call, reply);
  }
}

/** The journal has tokens only for whole replies, so a call's share of them is estimated from its length. */
function shareOf(call: ToolCall, { reasoning, text, calls }: AssistantMessage): number {
  const lengthOf = (each: ToolCall) => JSON.stringify(each).length;
  return lengthOf(call) / calls.reduce((sum, each) => sum + lengthOf(each), reasoning.length + text.length);
}
