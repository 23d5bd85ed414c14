import type { AssistantMessage, ToolCall } from "../chat/messages.ts";
import { Snapshots } from "../edits/snapshots.ts";
import type { ReplyRequest } from "../models/model.ts";
import type { ToolContext } from "../tools/tool.ts";
import { runCall } from "./calls.ts";
import { compact, HEADROOM } from "./compaction.ts";
import { Foresight } from "./foresight.ts";
import type { Turn } from "./turn.ts";
import { requestFor } from "./turn.ts";

const NOTHING_RAN = "None of your last reply's calls ran";
const ADVICE: Partial<Record<AssistantMessage["ending"], string>> = {
  "unfinished-call": `${NOTHING_RAN}: it ended inside a tool call. Send them again, complete.`,
  "ambiguous-call": `${NOTHING_RAN}: a value held the tag that closes a parameter, which this format cannot carry, or a required parameter was missing.`,
  "out-of-room":
    "Your last reply was cut off for lack of room, and none of its calls ran. Go on with the task.",
};
const MOST_FRUITLESS_REPLIES = 4;
/** While a slower call runs, the model reads the results before it. Quicker ones are cheaper to read together. */
const SLOW_CALL_MS = 100;

/** Asks for replies and runs their calls, until a reply has none. Throws a message for the user. */
export async function runTurn(turn: Turn): Promise<void> {
  const { workspace, signal } = turn.context;
  let justCompacted = false;
  let fruitless = 0;
  while (!signal.aborted) {
    for (const text of await workspace.takeNews(turn.session.id)) await turn.record({ role: "note", text });
    const context = toolContext(turn);
    const { reply, mustRetry } = await getReply(turn, context);

    fruitless = mustRetry ? fruitless + 1 : 0;
    if (fruitless === MOST_FRUITLESS_REPLIES)
      throw new Error("Stopped: the model keeps failing to finish its calls.");
    if (reply.ending === "repeating") throw new Error("Stopped: the model was repeating itself.");
    if (reply.ending === "out-of-room" && reply.usage) {
      if (justCompacted && isUnsaid(reply)) throw new Error(doesNotFit(reply.usage));
      await compact(turn, reply.usage.limit);
    } else {
      const edited = await runCalls(turn, reply.calls, context);
      if ((reply.calls.length === 0 && !mustRetry) || (edited && turn.inline)) return;
    }
    justCompacted = reply.ending === "out-of-room";
  }
}

function nextRequest(turn: Turn): ReplyRequest {
  return requestFor(turn, { messages: turn.session.context, headroom: HEADROOM });
}

function toolContext({ session, context }: Turn): ToolContext {
  const snapshots = new Snapshots();
  for (const lines of session.context.flatMap(({ shown = [] }) => shown)) snapshots.record(lines);
  return { ...context, snapshots };
}

/** Gets a reply and journals it, with a note for the model if its calls came to nothing. */
async function getReply(
  turn: Turn,
  context: ToolContext,
): Promise<{ reply: AssistantMessage; mustRetry: boolean }> {
  const foresight = new Foresight(turn.tools, context);
  const reply = await turn.model.reply(
    nextRequest(turn),
    (event) => {
      foresight.see(event);
      turn.emit(event);
    },
    AbortSignal.any([context.signal, foresight.signal]),
  );
  const verdict = await foresight.verdict();
  if (isUnsaid(reply)) return { reply, mustRetry: false };
  await turn.record(reply);

  const doomed = reply.ending === "stopped" ? verdict : undefined;
  const text = doomed ? `${NOTHING_RAN}. ${doomed.text}` : ADVICE[reply.ending];
  if (text) await turn.record({ role: "note", text, shown: doomed?.shown });
  return { reply, mustRetry: text !== undefined };
}

/** Gives every call a result. Resolves with whether they edited something, and none failed. */
async function runCalls(turn: Turn, calls: readonly ToolCall[], context: ToolContext): Promise<boolean> {
  let fatality: string | undefined;
  let allSucceeded = true;
  for (const call of calls) {
    if (context.signal.aborted || fatality) {
      await turn.record({
        role: "tool",
        callId: call.id,
        text: "Not run: the turn was stopped.",
        failed: true,
      });
      continue;
    }
    turn.emit({ type: "running", callId: call.id });
    const readAhead = setTimeout(() => {
      if (call !== calls[0]) turn.model.anticipate(nextRequest(turn));
    }, SLOW_CALL_MS);
    const { text, failed = false, shown, fatal } = await runCall(call, turn.tools, context);
    clearTimeout(readAhead);
    await turn.record({ role: "tool", callId: call.id, text, failed, shown });
    for (const lines of shown ?? []) context.snapshots.record(lines);
    if (fatal) fatality = text;
    if (failed) allSucceeded = false;
  }
  if (fatality) throw new Error(fatality);
  const edits = turn.tools.filter(({ effect }) => effect === "edit");
  return allSucceeded && calls.some((call) => edits.some(({ name }) => name === call.name));
}

function isUnsaid({ ending, sampled, reasoning, text }: AssistantMessage): boolean {
  return (ending === "stopped" || ending === "out-of-room") && !sampled && !reasoning && !text;
}

function doesNotFit({ tokens, limit }: { tokens: number; limit: number }): string {
  return `Even when compacted, this takes ${tokens} tokens, which leaves no room in a context of ${limit}. Send less, or raise the context size.`;
}
