import type * as vscode from "vscode";
import { History } from "../../review/history.ts";
import { dataHome } from "../../base/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { EditorWorkspace } from "../workspace/editor-workspace.ts";
import { Typing } from "../workspace/typing.ts";
import { Writer } from "../workspace/writer.ts";
import { ReviewActions } from "./actions.ts";
import type { Review } from "./api.ts";
import { Approvals } from "./approvals.ts";
import { registerReviewCommands } from "./commands.ts";
import { ReviewTracker } from "./tracker.ts";
import { showLenses } from "./lenses.ts";
import { showMarks } from "./marks.ts";
import { Previews } from "./previews.ts";
import { ReviewStorage } from "./storage.ts";
import { Turns } from "./turns.ts";

export interface Editing {
  readonly workspace: Workspace;
  readonly review: Review;
  readonly tracker: ReviewTracker;
  readonly approvals: Approvals;
}

export function activateEditing(context: vscode.ExtensionContext): Editing {
  const editing = assembleEditing(dataHome(), context);
  const { tracker, review, approvals } = editing;
  context.subscriptions.push(
    showMarks(tracker),
    showLenses(tracker),
    registerReviewCommands(tracker, review, approvals),
  );
  return editing;
}

/** Everything but the marks, lenses and commands. */
export function assembleEditing(
  home: string,
  { subscriptions, workspaceState }: Pick<vscode.ExtensionContext, "subscriptions" | "workspaceState">,
): Editing {
  const history = new History(home);
  const typing = new Typing();
  const tracker = new ReviewTracker(
    new Writer(history, typing, workspaceState),
    typing,
    new ReviewStorage(home),
  );
  const previews = new Previews(tracker);
  const approvals = new Approvals(previews);
  subscriptions.push(typing, tracker, previews);
  history.prune().catch(console.error);
  const review = new ReviewActions(tracker, new Turns(history, tracker));
  return { workspace: new EditorWorkspace(tracker, approvals), review, tracker, approvals };
}
