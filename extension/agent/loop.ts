import type { AssistantMessage } from "../dialects/messages.ts";
import type { HeldEdit } from "../edits/held.ts";
import { labelIn } from "../workspace/paths.ts";
import type { ToolContext, ToolResult } from "../tools/tool.ts";
import { runCalls } from "./calls.ts";
import { makeRoom } from "./compaction.ts";
import { LoopDetector } from "./loop-detector.ts";
import { entryOf } from "./prompts.ts";
import { StreamingValidator } from "./streaming-validator.ts";
import type { Turn } from "./turn.ts";
import { CUT_OFF, nextRequest } from "./turn.ts";
import type { Unfinished } from "./unfinished.ts";
import { failedCalls, NOTHING_RAN, whyUnfinished } from "./unfinished.ts";

/** Asks for replies and runs their calls, until a reply is the model's last word. Throws a message for the user. */
export async function runTurn(turn: Turn): Promise<void> {
  const { signal } = turn.context;
  let loops = new LoopDetector();
  const refused = new RefusedEdits();
  let justCompacted = false;
  /** The replies that have come to nothing, since the last one that did not. */
  let fruitless: Unfinished[] = [];
  while (!signal.aborted) {
    if (turn.queue.items.length > 0 || justCompacted) loops = new LoopDetector();
    await catchUp(turn);
    const context = toolContext(turn);
    const { reply, unfinished, verdict } = await getReply(turn, context);

    fruitless = unfinished ? [...fruitless, unfinished] : [];
    if (unfinished) {
      const alike = fruitless.filter(({ failure }) => failure === unfinished.failure);
      if (alike.length > unfinished.tries) throw new Error(unfinished.failure);
      await turn.record({ role: "note", text: unfinished.note, shown: verdict?.shown, held: verdict?.held });
      if (verdict) refused.see(verdict);
    }
    if (reply.ending === "out-of-room" && reply.usage) {
      await makeRoom(turn, reply.usage, justCompacted && isUnsaid(reply));
    } else if (reply.calls.length > 0) {
      const made = await runCalls(turn, reply.calls, context);
      const changes = made.filter(({ isChange }) => isChange);
      const hasEdited =
        changes.some(({ wasRefused }) => !wasRefused) &&
        made.every(({ wasRefused, result }) => !wasRefused || result.isRedundant);
      if (turn.context.signal.aborted || (turn.inline && hasEdited)) return;
      // A small model that goes on after its edit mostly undoes it.
      if (context.isSmallModel && hasEdited && turn.queue.items.length === 0)
        return turn.record({ role: "note", text: "Your change is made.", endsTurn: true });
      for (const { result } of changes) refused.see(result);
      const warning = loops.see(made);
      if (warning) await turn.record({ role: "note", text: warning });
    } else if (
      !unfinished &&
      !(await tellLooseEnds(turn, context, refused)) &&
      turn.queue.items.length === 0
    ) {
      return;
    }
    justCompacted = reply.ending === "out-of-room";
  }
}

/** The files whose latest edit was refused or held. A model that overlooks that would call the task done. */
class RefusedEdits {
  readonly #edits = new Map<string, HeldEdit>();
  #wasTold = false;

  see({ held, failed, shown = [] }: ToolResult): void {
    for (const { path, edit } of shown) if (edit) this.#edits.delete(path);
    if (held && !held.isMisplaced && (failed === true || held.parts.length > 0))
      this.#edits.set(held.path, held);
  }

  /** They are handed out once in a turn, so that the model can still decide against an edit. */
  take(): string[] {
    const paths = this.#wasTold ? [] : [...this.#edits.keys()];
    this.#wasTold ||= paths.length > 0;
    return paths;
  }
}

/** Tells the model what has happened since its last reply. The user has the last word. */
async function catchUp({ session, context, queue, brief, record }: Turn): Promise<void> {
  for (const text of await context.workspace.takeFeedback(session.id)) await record({ role: "note", text });
  await brief();
  await queue.deliver((prompt) => record(entryOf(prompt)));
}

/** For a model that thinks it is done: the edits that were not made, and errors that came to light only now. */
async function tellLooseEnds(
  { record }: Turn,
  context: ToolContext,
  refused: RefusedEdits,
): Promise<boolean> {
  const { workspace, origin, signal } = context;
  if (signal.aborted) return false;
  await workspace.awaitChecks?.(origin);
  const unmade = refused.take().map((path) => labelIn(workspace.folders, path));
  const notes = [
    ...((await workspace.takeErrors?.(origin)) ?? []),
    ...(unmade.length > 0
      ? [
          `Your last edit of ${unmade.join(", ")} was not made. Make it now, or tell the user that it is not made.`,
        ]
      : []),
  ];
  for (const text of notes) await record({ role: "note", text });
  return notes.length > 0;
}

/** Its pass asks nobody, as is right for a call that is still being sampled. A call that runs gets its own. */
function toolContext({ session, context, checker }: Turn): ToolContext {
  const origin = {
    session: session.id,
    turn: session.entries.findLast(({ role }) => role === "user")?.id ?? "",
  };
  const snapshots = session.snapshots.forReply();
  return { ...context, ...checker.pathAccess("edit"), snapshots, origin, showOutput: () => undefined };
}

/** Gets a reply and journals it. `verdict` is the refusal for which it was stopped, if it was. */
async function getReply(
  turn: Turn,
  context: ToolContext,
): Promise<{ reply: AssistantMessage; unfinished?: Unfinished; verdict?: ToolResult }> {
  const validator = new StreamingValidator(turn.tools, context);
  const reply = await turn.model.reply(
    nextRequest(turn),
    (event) => {
      validator.see(event);
      turn.emit(event);
    },
    AbortSignal.any([context.signal, validator.signal]),
  );
  const verdict = await validator.verdict();
  const isCutOff = reply.ending === "stopped" && context.signal.reason === CUT_OFF;
  if (isUnsaid(reply) || isCutOff) return { reply };
  await turn.record({ ...reply, ...(turn.thinking === "max" && { atMaxEffort: true }) });

  if (verdict && reply.ending === "stopped")
    return { reply, verdict, unfinished: failedCalls(`${NOTHING_RAN}. ${verdict.text}`) };
  return { reply, unfinished: whyUnfinished(reply, turn.session.header.tools) };
}

function isUnsaid({ ending, sampled, served, reasoning, text }: AssistantMessage): boolean {
  return (ending === "stopped" || ending === "out-of-room") && !sampled && !served && !reasoning && !text;
}
