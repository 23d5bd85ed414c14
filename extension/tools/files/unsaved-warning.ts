import { listed } from "../../base/wording.ts";
import { labelIn } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const MAX_NAMED = 5;

/** Returns one warning if files have unsaved changes, which a command would not see, and otherwise an empty list. */
export async function unsavedWarning(workspace: Workspace): Promise<string[]> {
  const labels = (await workspace.unsaved()).map((path) => labelIn(workspace.folders, path));
  if (labels.length === 0) return [];
  return [`Commands do not see the unsaved changes in ${listed(labels, MAX_NAMED)}.`];
}
