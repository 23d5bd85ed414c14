import * as vscode from "vscode";
import type { EditMode } from "../../edits/modes.ts";
import { EDIT_MODES } from "../../edits/modes.ts";
import type { SessionStore } from "../../sessions/store.ts";
import type { EditCounts } from "../../sessions/edit-statistics.ts";
import { countEdits } from "../../sessions/edit-statistics.ts";
import { changeSetting, readSettings } from "../settings.ts";

export async function showEditStatistics(store: SessionStore): Promise<void> {
  const items = countEdits(store).then((counts) => EDIT_MODES.map((mode) => itemFor(mode, counts[mode])));
  const picked = await vscode.window.showQuickPick(items, {
    title: "Edit statistics, from the sessions on this machine",
    placeHolder: "Pick a mode to use it for new sessions",
  });
  if (picked) await changeSetting("editMode", picked.mode);
}

function itemFor(mode: EditMode, { edits, refused, measured, tokens }: EditCounts) {
  const facts = [
    `${edits} ${edits === 1 ? "edit" : "edits"}`,
    edits > 0 && `${((100 * refused) / edits).toFixed(1)}% refused`,
    measured > 0 && `about ${Math.round(tokens / measured)} tokens per edit`,
  ];
  const description = mode === readSettings().editMode ? "in use" : undefined;
  return { mode, label: mode, description, detail: facts.filter(Boolean).join(" · ") };
}
