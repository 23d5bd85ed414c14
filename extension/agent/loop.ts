import type { AssistantMessage, ToolCall } from "../chat/messages.ts";
import type { ReplyRequest } from "../models/model.ts";
import type { ToolContext } from "../tools/tool.ts";
import { runCall, STOPPED } from "./calls.ts";
import { HEADROOM, makeRoom } from "./compaction.ts";
import { Foresight } from "./foresight.ts";
import type { Attempt } from "./progress.ts";
import { Progress } from "./progress.ts";
import { entryOf } from "./prompts.ts";
import type { Turn } from "./turn.ts";
import { CUT_OFF, requestFor } from "./turn.ts";

const NOTHING_RAN = "None of your last reply's calls ran";
const ADVICE: Partial<Record<AssistantMessage["ending"], string>> = {
  "unfinished-call": `${NOTHING_RAN}: it ended inside a tool call. Send them again, complete.`,
  "ambiguous-call": `${NOTHING_RAN}: a value held the tag that closes a parameter, which this format cannot carry, or a required parameter was missing.`,
  "malformed-call": `${NOTHING_RAN}: the arguments of one were not a valid JSON object. Send them again.`,
  "out-of-room":
    "Your last reply was cut off for lack of room, and none of its calls ran. Go on with the task.",
};
const MOST_FRUITLESS_REPLIES = 4;
/** While a slower call runs, the model reads the results before it. Quicker ones are cheaper to read together. */
const SLOW_CALL_MS = 100;

/** Asks for replies and runs their calls, until a reply has none. Throws a message for the user. */
export async function runTurn(turn: Turn): Promise<void> {
  const { signal } = turn.context;
  let progress = new Progress();
  let justCompacted = false;
  let fruitless = 0;
  while (!signal.aborted) {
    if (turn.queue.items.length > 0 || justCompacted) progress = new Progress();
    await catchUp(turn);
    const context = toolContext(turn);
    const { reply, mustRetry } = await getReply(turn, context);

    fruitless = mustRetry ? fruitless + 1 : 0;
    if (fruitless === MOST_FRUITLESS_REPLIES)
      throw new Error("Stopped: the model keeps failing to finish its calls.");
    if (reply.ending === "repeating") throw new Error("Stopped: the model was repeating itself.");
    if (reply.ending === "out-of-room" && reply.usage) {
      await makeRoom(turn, reply.usage, justCompacted && isUnsaid(reply));
    } else if (reply.calls.length > 0) {
      const attempts = await runCalls(turn, reply.calls, context);
      if (turn.context.signal.aborted || (turn.inline && hasEdited(turn, attempts))) return;
      const warning = progress.see(attempts);
      if (warning) await turn.record({ role: "note", text: warning });
    } else if (!mustRetry && !(await tellLateErrors(turn, context)) && turn.queue.items.length === 0) {
      return;
    }
    justCompacted = reply.ending === "out-of-room";
  }
}

function nextRequest(turn: Turn): ReplyRequest {
  return requestFor(turn, { messages: turn.session.context, headroom: HEADROOM });
}

/** Tells the model what has happened since its last reply. The user has the last word. */
async function catchUp({ session, context, queue, brief, record }: Turn): Promise<void> {
  for (const text of await context.workspace.takeNews(session.id)) await record({ role: "note", text });
  await brief();
  await queue.deliver((prompt) => record(entryOf(prompt)));
}

/** Edits do not wait to be checked, so the errors that they bring may be news to a model that thinks it is done. */
async function tellLateErrors(
  { record }: Turn,
  { workspace, origin, signal }: ToolContext,
): Promise<boolean> {
  if (signal.aborted) return false;
  await workspace.awaitChecks?.(origin);
  const errors = (await workspace.takeErrors?.(origin)) ?? [];
  for (const text of errors) await record({ role: "note", text });
  return errors.length > 0;
}

/** Its pass asks nobody, as is right for a call that is still being sampled. A call that runs gets its own. */
function toolContext({ session, context, gate }: Turn): ToolContext {
  const { snapshots } = session;
  const origin = {
    session: session.id,
    turn: session.entries.findLast(({ role }) => role === "user")?.id ?? "",
  };
  return { ...context, ...gate.pass("edit"), snapshots, origin, showOutput: () => undefined };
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
  const isCutOff = reply.ending === "stopped" && context.signal.reason === CUT_OFF;
  if (isUnsaid(reply) || isCutOff) return { reply, mustRetry: false };
  await turn.record({ ...reply, ...(turn.thinking === "max" && { atMaxEffort: true }) });

  const doomed = reply.ending === "stopped" ? verdict : undefined;
  const text = doomed ? `${NOTHING_RAN}. ${doomed.text}` : ADVICE[reply.ending];
  if (text) await turn.record({ role: "note", text, shown: doomed?.shown });
  return { reply, mustRetry: text !== undefined };
}

/** Gives every call a result. */
async function runCalls(turn: Turn, calls: readonly ToolCall[], context: ToolContext): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  let fatality: string | undefined;
  for (const call of calls) {
    if (context.signal.aborted || fatality) {
      await turn.record({ role: "tool", callId: call.id, text: STOPPED, failed: true });
      continue;
    }
    turn.emit({ type: "running", callId: call.id });
    const readAhead = setTimeout(() => {
      if (call !== calls[0]) turn.model.anticipate(nextRequest(turn));
    }, SLOW_CALL_MS);
    const { fatal, failed = false, ...result } = await runCall(call, turn, context);
    clearTimeout(readAhead);
    await turn.record({ role: "tool", callId: call.id, failed, ...result });
    if (fatal) fatality = result.text;
    attempts.push({ call, text: result.text, failed });
  }
  if (fatality) throw new Error(fatality);
  return attempts;
}

function hasEdited({ tools }: Turn, attempts: readonly Attempt[]): boolean {
  const isEdit = ({ call }: Attempt) =>
    tools.some(({ name, effect }) => name === call.name && effect === "edit");
  return attempts.some(isEdit) && !attempts.some(({ failed }) => failed);
}

function isUnsaid({ ending, sampled, served, reasoning, text }: AssistantMessage): boolean {
  return (ending === "stopped" || ending === "out-of-room") && !sampled && !served && !reasoning && !text;
}
