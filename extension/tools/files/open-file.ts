import { FileText } from "../../edits/file-text.ts";
import type { KnownFile } from "../../edits/resolve-anchored.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import type { ToolContext } from "../tool.ts";

/** A file's current text, together with what the model remembers of it. */
export interface OpenedFile extends KnownFile {
  readonly resolved: ResolvedPath;
  /** Why the text does not match the file's bytes, if it does not. Such a file cannot be changed. */
  readonly encodingError?: string;
}

export async function openFile(
  { workspace, seenFiles }: Pick<ToolContext, "workspace" | "seenFiles">,
  resolved: ResolvedPath,
): Promise<OpenedFile> {
  const found = await workspace.read(resolved.path);
  if (!found) throw new Error(`${resolved.label} does not exist.`);
  const file = new FileText(found.text);
  return {
    resolved,
    file,
    encodingError: found.encodingError,
    resolver: seenFiles.resolverFor(resolved.path, file),
  };
}
