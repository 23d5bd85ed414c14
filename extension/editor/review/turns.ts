import * as vscode from "vscode";
import type { Transition } from "../../review/undo.ts";
import { undo } from "../../review/undo.ts";
import { messageOf } from "../../base/errors.ts";
import type { History, Leg, Step, Version } from "../../review/history.ts";
import type { Origin } from "../../workspace/workspace.ts";
import { listed } from "../../base/wording.ts";
import { labelOf, uriOf } from "../workspace/documents.ts";
import { codecFor } from "../workspace/open-file.ts";
import type { Author, ReviewTracker } from "./tracker.ts";
import { inert } from "../notify.ts";

type TextStep = Extract<Step, { path: string }>;
type TurnState = "unchanged" | "changed" | "undone";

/** Something of the turn that stays. */
interface Leftover {
  readonly path: string;
  readonly line?: number;
  readonly why: string;
}

const MAX_LISTED = 5;

/** Undoes turns. An undoing is recorded like a turn, so to redo is to undo that. */
export class Turns {
  readonly #history: History;
  readonly #tracker: ReviewTracker;
  readonly #atWork = new Set<string>();

  constructor(history: History, tracker: ReviewTracker) {
    this.#history = history;
    this.#tracker = tracker;
  }

  /** Changes whenever some turn's state may have. */
  get version(): number {
    return this.#history.stepCount;
  }

  async state(origin: Origin): Promise<TurnState> {
    return stateAfter(await this.#history.lastLegNumber(origin));
  }

  /** Takes the turn out of that state, if it is in it. */
  async reverse(origin: Origin, from: Exclude<TurnState, "unchanged">): Promise<void> {
    if (this.#atWork.has(origin.turn)) return;
    this.#atWork.add(origin.turn);
    try {
      const steps = await this.#history.lastLeg(origin);
      if (stateAfter(steps[0]?.leg) !== from) return;
      const leftovers = await this.#takeBack(steps, { ...origin, leg: (steps[0]?.leg ?? 0) + 1 });
      const verb = from === "changed" ? "undid" : "redid";
      const files = listed(
        [...new Set(steps.map((step) => labelOf("path" in step ? step.path : step.to)))],
        MAX_LISTED,
      );
      const except = leftovers.length > 0 ? `, except ${describe(leftovers)}` : "";
      await this.#tracker.tell(origin.session, `The user ${verb} one turn's changes to ${files}${except}.`);
      void report(leftovers);
    } finally {
      this.#atWork.delete(origin.turn);
    }
  }

  /** Latest first. Between two moves, each file's steps are taken back together. */
  async #takeBack(steps: readonly Step[], leg: Leg): Promise<Leftover[]> {
    const leftovers: Leftover[] = [];
    const attempt = async (path: string, work: () => Promise<readonly number[]>) => {
      try {
        for (const line of await work()) leftovers.push({ path, line, why: "edited since" });
      } catch (error) {
        leftovers.push({ path, why: messageOf(error) });
      }
    };
    const byFile = new Map<string, TextStep[]>();
    const takeBackTexts = async () => {
      for (const [path, own] of byFile) await attempt(path, () => this.#takeBackText(path, own, leg));
      byFile.clear();
    };

    for (const step of steps.toReversed()) {
      if ("path" in step) {
        byFile.set(step.path, [step, ...(byFile.get(step.path) ?? [])]);
      } else {
        await takeBackTexts();
        await attempt(step.to, () =>
          this.#tracker.move(step.to, step.from, leg, authorOf(leg)).then(() => []),
        );
      }
    }
    await takeBackTexts();
    return leftovers;
  }

  async #takeBackText(path: string, steps: readonly TextStep[], leg: Leg): Promise<readonly number[]> {
    const textOf = async (version?: Version) =>
      version && codecFor(path, version.encoding).decode(await this.#history.bytesOf(leg, version));
    const transitions: Transition[] = [];
    for (const { before, after } of steps)
      transitions.push({ before: await textOf(before), after: await textOf(after) });
    const authorship = {
      origin: leg,
      author: authorOf(leg),
      form: steps.findLast(({ before }) => before)?.before,
    };
    return (await this.#tracker.revise(path, (text) => undo(transitions, text), authorship)).collisions;
  }
}

/** What a redo brings back is the agent's work again, and pending. */
function authorOf({ leg }: Leg): Author {
  return stateAfter(leg) === "changed" ? "agent" : "user";
}

function stateAfter(leg: number | undefined): TurnState {
  if (leg === undefined) return "unchanged";
  return leg % 2 === 0 ? "changed" : "undone";
}

function describe(leftovers: readonly Leftover[]): string {
  const each = leftovers.map(
    ({ path, line, why }) => `${labelOf(path)}${line === undefined ? "" : `:${line + 1}`} (${why})`,
  );
  return listed(each, MAX_LISTED);
}

async function report(leftovers: readonly Leftover[]): Promise<void> {
  const [first] = leftovers;
  if (!first) return;
  const message = inert(`Left as it is: ${describe(leftovers)}.`);
  if (!(await vscode.window.showWarningMessage(message, "Show"))) return;
  const selection = new vscode.Range(first.line ?? 0, 0, first.line ?? 0, 0);
  await vscode.commands.executeCommand("vscode.open", uriOf(first.path), { selection });
}
