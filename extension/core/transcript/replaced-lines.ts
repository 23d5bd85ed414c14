import { parseCrc, resolveAnchored } from "../../edits/anchored.ts";
import { FileText } from "../../edits/file-text.ts";
import type { Session } from "../../sessions/session.ts";
import { locate } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { HunkPlace } from "./items.ts";

/** Returns the lines that a hunk will replace, found as the edit will find them, or none if it will be refused. */
export async function replacedLines(
  { path: given, header, crc = "" }: HunkPlace,
  { snapshots, header: { editMode } }: Session,
  workspace: Workspace,
): Promise<string[]> {
  try {
    const { path } = locate(workspace.folders, given);
    // The call has not been authorized yet, so only a file that the model has been shown is read.
    if (editMode === "replace" || !snapshots.paths().includes(path)) return [];
    const file = new FileText((await workspace.read(path))?.text ?? "");
    const memory = snapshots.recall(path, file);
    const version = editMode === "crc" ? parseCrc(crc) : snapshots.versionOf(path);
    const { start, end } = resolveAnchored({ header, lines: [""], version }, editMode, { file, memory });
    return file.lines().slice(start, end);
  } catch {
    // The call's result will say what is wrong.
    return [];
  }
}
