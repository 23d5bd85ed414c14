// A folder is moved or deleted file by file, so that each is approved, reviewed and undone like any other.
import { readdir, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { FatalToolError, messageOf } from "../../base/errors.ts";
import { listed } from "../../base/wording.ts";
import { labelIn, type ResolvedPath, rootsOf } from "../../workspace/paths.ts";
import type { ToolContext } from "../tool.ts";

const MAX_FILES = 1000;
const MAX_NAMED = 5;

export interface FolderContents {
  readonly files: string[];
  /** The folder itself and all folders below it, parents before their children. */
  readonly folders: string[];
}

/** Lists a folder's tree and gets permission for every file in it, so that a denial comes before any change. */
export async function listAndAuthorize(
  { path, label }: ResolvedPath,
  context: ToolContext,
): Promise<FolderContents> {
  const roots = rootsOf(context.workspace.folders);
  if (roots.some((root) => root.path === path)) throw new Error("That is the workspace itself.");
  const contents: FolderContents = { files: [], folders: [path] };
  for (const folder of contents.folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const inner = join(folder, entry.name);
      if (!entry.isDirectory() && !entry.isFile())
        throw new Error(
          `${labelIn(context.workspace.folders, inner)} is a link or a special file, which cannot be reviewed. Use bash.`,
        );
      contents[entry.isDirectory() ? "folders" : "files"].push(inner);
    }
    if (contents.files.length + contents.folders.length > MAX_FILES)
      throw new Error(`${label} holds more than ${MAX_FILES} files, which is too many to review. Use bash.`);
  }
  for (const file of contents.files) await context.authorizePath(file);
  return contents;
}

/** Runs `removeFile` on each file, then deletes the emptied folders. If any file stays, it returns a message. */
export async function emptyFolder(
  { files, folders }: FolderContents,
  removeFile: (file: string) => Promise<void>,
  { workspace, signal }: ToolContext,
): Promise<string | undefined> {
  const left: string[] = [];
  for (const file of files) {
    signal.throwIfAborted();
    await removeFile(file).catch((error: unknown) => {
      if (error instanceof FatalToolError || signal.aborted) throw error;
      left.push(`${labelIn(workspace.folders, file)} (${messageOf(error)})`);
    });
  }
  // rmdir fails on a folder that still holds a file, and that folder is meant to stay.
  for (const folder of folders.toReversed()) await rmdir(folder).catch(() => undefined);
  return left.length > 0 ? `Left in place: ${listed(left, MAX_NAMED)}` : undefined;
}
