import { FileText } from "../../edits/file-text.ts";
import { parseCrc, resolveAnchored } from "../../edits/resolve-anchored.ts";
import type { Session } from "../../sessions/session.ts";
import { resolvePath } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { HunkReference } from "./items.ts";

/** Returns the lines that a hunk will replace, found as the edit will find them, or none if it will be refused. */
export async function replacedLines(
  { path: given, header, crc = "" }: HunkReference,
  { seenFiles, header: { editMode } }: Session,
  workspace: Workspace,
): Promise<string[]> {
  try {
    const { path } = resolvePath(workspace.folders, given);
    // The call has not been authorized yet, so only a file that the model has been shown is read.
    if (editMode === "replace" || !seenFiles.paths().includes(path)) return [];
    const file = new FileText((await workspace.read(path))?.text ?? "");
    const resolver = seenFiles.resolverFor(path, file);
    const version = editMode === "crc" ? parseCrc(crc) : seenFiles.versionOf(path);
    const { start, end } = resolveAnchored({ header, lines: [""], version }, editMode, { file, resolver });
    return file.lines().slice(start, end);
  } catch {
    // The call's result will say what is wrong.
    return [];
  }
}
