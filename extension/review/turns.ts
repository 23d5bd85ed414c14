// Undoes and redoes whole turns. An undo is logged in the history like a turn, so a redo is the undo of that.
import { messageOf } from "../base/errors.ts";
import { listed } from "../base/wording.ts";
import { labelIn } from "../workspace/paths.ts";
import type { Origin } from "../workspace/workspace.ts";
import type { HistoryStep, StoredVersion } from "./history.ts";
import type { FileOperations, OperationOptions } from "./operations.ts";
import type { TurnState } from "./status.ts";
import type { ReviewTracker } from "./tracker.ts";
import { type Transition, undo } from "./undo.ts";

type TextStep = Extract<HistoryStep, { path: string }>;
/** A change that an undo or a redo had to leave as it is. */
export interface Leftover {
  readonly path: string;
  /** Counted from 0. It is absent if the whole file was left. */
  readonly line?: number;
  readonly why: string;
}

interface ReviewParts {
  readonly tracker: ReviewTracker;
  readonly operations: FileOperations;
}

const MAX_LISTED = 5;

export function stateAfter(round: number | undefined): TurnState {
  if (round === undefined) return "unchanged";
  return round % 2 === 0 ? "changed" : "undone";
}

/** Returns a list such as `a.ts:6 (edited since), b.ts (b.ts is read-only.)`. */
export function describeLeftovers(leftovers: readonly Leftover[], folders: readonly string[]): string {
  const each = leftovers.map(
    ({ path, line, why }) => `${labelIn(folders, path)}${line === undefined ? "" : `:${line + 1}`} (${why})`,
  );
  return listed(each, MAX_LISTED);
}

/** Undoes a turn whose state is `changed`, or redoes one that is `undone`. Does nothing unless it is in `state`. */
export function reverseTurn(
  parts: ReviewParts,
  origin: Origin,
  state: Exclude<TurnState, "unchanged">,
): Promise<Leftover[]> {
  const { adapter, history, feedback } = parts.tracker;
  return history.withTurnLocked(origin, async () => {
    const steps = await history.lastRound(origin);
    const round = steps[0]?.leg;
    if (round === undefined || stateAfter(round) !== state) return [];
    // What a redo brings back is the agent's work again, so it is pending.
    const author = state === "undone" ? "agent" : "user";
    const leftovers = await revertSteps(parts, steps, {
      origin: { ...origin, round: round + 1 },
      author,
    });

    const verb = state === "changed" ? "undid" : "redid";
    const labels = new Set(
      steps.map((step) => labelIn(adapter.folders, "path" in step ? step.path : step.to)),
    );
    const files = listed([...labels], MAX_LISTED);
    const except = leftovers.length > 0 ? `, except ${describeLeftovers(leftovers, adapter.folders)}` : "";
    await feedback.add(origin.session, `The user ${verb} one turn's changes to ${files}${except}.`);
    return leftovers;
  });
}

/** Goes from the last step to the first. Between two moves, all the steps of one file are reverted in one write. */
async function revertSteps(
  { tracker: { adapter, history }, operations }: ReviewParts,
  steps: readonly HistoryStep[],
  change: OperationOptions,
): Promise<Leftover[]> {
  const leftovers: Leftover[] = [];
  const leave = (path: string) => (error: unknown) => leftovers.push({ path, why: messageOf(error) });
  const revertFile = async (path: string, own: readonly TextStep[]) => {
    const textOf = async (version?: StoredVersion) =>
      version &&
      adapter.codecFor(path, version.encoding).decode(await history.bytesOf(change.origin, version));
    const transitions: Transition[] = [];
    for (const { before, after } of own)
      transitions.push({ before: await textOf(before), after: await textOf(after) });
    const format = own.findLast(({ before }) => before)?.before;
    const { conflicts } = await operations.revise(path, (text) => undo(transitions, text), {
      ...change,
      format,
    });
    for (const line of conflicts) leftovers.push({ path, line, why: "edited since" });
  };
  const byFile = new Map<string, TextStep[]>();
  const revertFiles = async () => {
    for (const [path, own] of byFile) await revertFile(path, own).catch(leave(path));
    byFile.clear();
  };

  for (const step of steps.toReversed()) {
    if ("path" in step) {
      byFile.set(step.path, [step, ...(byFile.get(step.path) ?? [])]);
    } else {
      await revertFiles();
      await operations.move(step.to, step.from, change).catch(leave(step.to));
    }
  }
  await revertFiles();
  return leftovers;
}
