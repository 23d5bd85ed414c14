import type { Subject } from "../../edits/anchored.ts";
import { FileText } from "../../edits/file-text.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import type { ToolContext } from "../tool.ts";

/** A file that is open for showing. */
export interface Source extends Subject {
  readonly place: ResolvedPath;
  readonly flaw?: string;
}

export async function openFile(
  { workspace, snapshots }: Pick<ToolContext, "workspace" | "snapshots">,
  place: ResolvedPath,
): Promise<Source> {
  const found = await workspace.read(place.path);
  if (!found) throw new Error(`${place.label} does not exist.`);
  const file = new FileText(found.text);
  return { place, file, flaw: found.flaw, memory: snapshots.recall(place.path, file) };
}
