import type { AssistantMessage, ToolCall } from "../chat/messages.ts";
import type { Model } from "../models/model.ts";
import type { NewEntry } from "../sessions/entries.ts";
import type { Session } from "../sessions/session.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";
import { runCall } from "./calls.ts";
import type { AgentEvent } from "./events.ts";
import { Foresight } from "./foresight.ts";

export interface Turn {
  readonly session: Session;
  readonly model: Model;
  readonly tools: readonly Tool[];
  readonly context: ToolContext;
  readonly thinking: boolean;
  /** End as soon as a reply's edits succeed, without a closing word from the model. */
  readonly endAfterEdit: boolean;
  readonly record: (message: NewEntry) => Promise<void>;
  readonly emit: (event: AgentEvent) => void;
}

const NOTHING_RAN = "None of your last reply's calls ran";
const ADVICE: Partial<Record<AssistantMessage["ending"], string>> = {
  "unfinished-call": `${NOTHING_RAN}: it ended inside a tool call. Send them again, complete.`,
  "ambiguous-call": `${NOTHING_RAN}: a value holds the tag that closes a parameter, which this call format cannot carry.`,
};

/** Asks for replies and runs their calls, until a reply has none. Throws a message for the user. */
export async function runTurn(turn: Turn): Promise<void> {
  const { context, session } = turn;
  for (;;) {
    for (const text of await context.workspace.takeNews(session.id))
      await turn.record({ role: "note", text });
    const { calls, mustRetry } = await getReply(turn);
    const edited = await runCalls(turn, calls);
    if (context.signal.aborted || (calls.length === 0 && !mustRetry) || (edited && turn.endAfterEdit)) return;
  }
}

async function getReply(turn: Turn): Promise<{ calls: readonly ToolCall[]; mustRetry: boolean }> {
  const { session, context, thinking } = turn;
  const { system, tools } = session.header;
  const foresight = new Foresight(turn.tools, context);
  const reply = await turn.model.reply(
    { session: session.id, system, tools, messages: session.context, thinking },
    (event) => {
      foresight.see(event);
      turn.emit(event);
    },
    AbortSignal.any([context.signal, foresight.signal]),
  );
  const verdict = await foresight.verdict();
  await turn.record(reply);

  if (reply.ending === "context-full") throw new Error("The context is full. Start a new session.");
  if (reply.ending === "stopped" && verdict) {
    await turn.record({ role: "note", text: `${NOTHING_RAN}. ${verdict.text}`, shown: verdict.shown });
    return { calls: [], mustRetry: true };
  }
  const advice = ADVICE[reply.ending];
  if (advice) await turn.record({ role: "note", text: advice });
  return { calls: reply.calls, mustRetry: advice !== undefined };
}

/** Gives every call a result. Resolves with whether they edited something, and none failed. */
async function runCalls(turn: Turn, calls: readonly ToolCall[]): Promise<boolean> {
  let fatality: string | undefined;
  let allSucceeded = true;
  for (const call of calls) {
    if (turn.context.signal.aborted || fatality) {
      await turn.record({
        role: "tool",
        callId: call.id,
        text: "Not run: the turn was stopped.",
        failed: true,
      });
      continue;
    }
    turn.emit({ type: "running", callId: call.id });
    const { text, failed = false, shown, fatal } = await runCall(call, turn.tools, turn.context);
    await turn.record({ role: "tool", callId: call.id, text, failed, shown });
    if (fatal) fatality = text;
    if (failed) allSucceeded = false;
  }
  if (fatality) throw new Error(fatality);
  const edits = turn.tools.filter(({ effect }) => effect === "edit");
  return allSucceeded && calls.some((call) => edits.some(({ name }) => name === call.name));
}
