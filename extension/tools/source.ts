import type { Subject } from "../edits/anchored.ts";
import { FileText } from "../edits/file-text.ts";
import type { Place } from "./confine.ts";
import type { ToolContext } from "./tool.ts";

/** A file that is open for showing. */
export interface Source extends Subject {
  readonly place: Place;
  readonly flaw?: string;
}

export async function openFile(
  { workspace, snapshots }: Pick<ToolContext, "workspace" | "snapshots">,
  place: Place,
): Promise<Source> {
  const found = await workspace.read(place.path);
  if (!found) throw new Error(`${place.label} does not exist.`);
  const file = new FileText(found.text);
  return { place, file, flaw: found.flaw, memory: snapshots.recall(place.path, file) };
}
