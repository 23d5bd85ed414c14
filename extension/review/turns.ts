// Undoes and redoes whole turns. An undo is logged in the history like a turn, so a redo is the undo of that.
import { messageOf } from "../base/errors.ts";
import { listed } from "../base/wording.ts";
import type { Origin } from "../workspace/origin.ts";
import { labelIn } from "../workspace/paths.ts";
import type { EntryStep, HistoryStep, TextStep } from "./history.ts";
import type { OperationOptions } from "./operations.ts";
import { type Leftover, revertPaths, type ReviewParts } from "./revert-paths.ts";
import type { TurnState } from "./status.ts";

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
    const paths = [...new Set(steps.flatMap(pathToReport))];
    // Making a label resolves links, which is too slow for thousands of files.
    const labels = paths.map((path, index) => (index < MAX_LISTED ? labelIn(adapter.folders, path) : path));
    const files = listed(labels, MAX_LISTED) || "folders";
    const except = leftovers.length > 0 ? `, except ${describeLeftovers(leftovers, adapter.folders)}` : "";
    await feedback.add(origin.session, `The user ${verb} one turn's changes to ${files}${except}.`);
    return leftovers;
  });
}

/** Folders are left out, since the files in them say more. */
function pathToReport(step: HistoryStep): string[] {
  if ("entry" in step) return (step.now ?? step.was)?.kind === "folder" ? [] : [step.entry];
  return ["path" in step ? step.path : step.to];
}

/** Goes from the last step to the first. Between two moves, all the steps of one file are reverted in one write. */
async function revertSteps(
  parts: ReviewParts,
  steps: readonly HistoryStep[],
  change: OperationOptions,
): Promise<Leftover[]> {
  const leftovers: Leftover[][] = [];
  const sinceMove: (TextStep | EntryStep)[] = [];
  const revertSinceMove = async () =>
    leftovers.push(await revertPaths(parts, sinceMove.splice(0).reverse(), change));

  for (const step of steps.toReversed()) {
    if ("to" in step) {
      await revertSinceMove();
      await parts.operations
        .move(step.to, step.from, change)
        .catch((error: unknown) => leftovers.push([{ path: step.to, why: messageOf(error) }]));
    } else {
      sinceMove.push(step);
    }
  }
  await revertSinceMove();
  return leftovers.flat();
}
