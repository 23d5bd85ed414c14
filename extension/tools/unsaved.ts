import { listed } from "../base/wording.ts";
import { labelIn } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";

const MAX_NAMED = 5;

/** A warning about the files whose unsaved changes a command would miss, if there are any. */
export async function unsavedWarning(workspace: Workspace): Promise<string[]> {
  const labels = (await workspace.unsaved()).map((path) => labelIn(workspace.folders, path));
  if (labels.length === 0) return [];
  return [`Commands do not see the unsaved changes in ${listed(labels, MAX_NAMED)}.`];
}
