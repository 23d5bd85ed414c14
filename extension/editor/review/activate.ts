import type * as vscode from "vscode";
import { dataHome } from "../../base/paths.ts";
import { Review } from "../../review/review.ts";
import type { ReviewTracker } from "../../review/tracker.ts";
import { markAsCreated } from "../../review/writer.ts";
import { EditorAdapter } from "../workspace/editor-adapter.ts";
import { Approvals } from "./approvals.ts";
import { registerReviewCommands } from "./commands.ts";
import { showLenses } from "./lenses.ts";
import { showMarks } from "./marks.ts";
import { Previews } from "./previews.ts";
import { ReviewUi } from "./ui.ts";

export interface Editing {
  readonly review: Review;
  readonly ui: ReviewUi;
  readonly tracker: ReviewTracker;
  readonly approvals: Approvals;
}

export function activateEditing({ subscriptions, storageUri, workspaceState }: vscode.ExtensionContext) {
  // VS Code gives each open window a storage folder of its own, and gives it the same one after a reload.
  const adapter = new EditorAdapter(storageUri?.path ?? "");
  const review = new Review(dataHome(), adapter);
  const { tracker } = review;
  const previews = new Previews(tracker);
  const editing: Editing = { review, tracker, ui: new ReviewUi(review), approvals: new Approvals(previews) };
  subscriptions.push(adapter, review, previews, showMarks(tracker), showLenses(tracker));
  subscriptions.push(registerReviewCommands(tracker, editing.ui, editing.approvals));
  tracker.watch();
  migrateCreatedFolders(workspaceState).catch(console.error);
  const showDiff = (path?: string) => editing.ui.showDiff(path);
  return { ...editing, workspace: review.workspace, review: Object.assign(review, { showDiff }) };
}

/** The first format kept this list in the window's own storage. */
async function migrateCreatedFolders(state: vscode.Memento): Promise<void> {
  for (const folder of state.get<string[]>("madeFolders", [])) await markAsCreated(dataHome(), folder);
  await state.update("madeFolders", undefined);
}
