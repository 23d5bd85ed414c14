import type * as vscode from "vscode";
import { History } from "../../files/history.ts";
import { dataHome } from "../../paths.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { EditorWorkspace } from "../workspace/editor-workspace.ts";
import { Typing } from "../workspace/typing.ts";
import { Writer } from "../workspace/writer.ts";
import { ReviewActions } from "./actions.ts";
import type { Review } from "./api.ts";
import { Approvals } from "./approvals.ts";
import { registerReviewCommands } from "./commands.ts";
import { Ledger } from "./ledger.ts";
import { showLenses } from "./lenses.ts";
import { showMarks } from "./marks.ts";
import { Previews } from "./previews.ts";
import { ReviewStorage } from "./storage.ts";
import { Turns } from "./turns.ts";

export interface Editing {
  readonly workspace: Workspace;
  readonly review: Review;
  readonly ledger: Ledger;
  readonly approvals: Approvals;
}

export function activateEditing(context: vscode.ExtensionContext): Editing {
  const editing = assembleEditing(dataHome(), context);
  const { ledger, review, approvals } = editing;
  context.subscriptions.push(
    showMarks(ledger),
    showLenses(ledger),
    registerReviewCommands(ledger, review, approvals),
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
  const ledger = new Ledger(new Writer(history, typing, workspaceState), typing, new ReviewStorage(home));
  const previews = new Previews(ledger);
  const approvals = new Approvals(previews);
  subscriptions.push(typing, ledger, previews);
  history.prune().catch(console.error);
  const review = new ReviewActions(ledger, new Turns(history, ledger));
  return { workspace: new EditorWorkspace(ledger, approvals), review, ledger, approvals };
}
