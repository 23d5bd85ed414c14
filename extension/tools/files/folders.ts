// A folder is moved or deleted file by file, so that each is approved, reviewed and undone like any other.
import { readdir, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { listed } from "../../base/wording.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { labelIn, rootsOf } from "../../workspace/paths.ts";
import type { ToolContext } from "../tool.ts";
import { FatalToolError } from "../../base/errors.ts";

const MAX_FILES = 1000;
const MAX_NAMED = 5;

export interface Contents {
  readonly files: string[];
  /** Itself and those within, the outer ones first. */
  readonly folders: string[];
}

/** Has every file admitted first, so that a denial leaves the folder whole. */
export async function contentsOf({ path, label }: ResolvedPath, context: ToolContext): Promise<Contents> {
  const roots = rootsOf(context.workspace.folders);
  if (roots.some((root) => root.path === path)) throw new Error("That is the workspace itself.");
  const contents: Contents = { files: [], folders: [path] };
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

/** Does `work` on each file, and removes the folders that this empties. Resolves with a remark on the files that stay. */
export async function emptyFolder(
  { files, folders }: Contents,
  work: (file: string) => Promise<void>,
  { workspace, signal }: ToolContext,
): Promise<string | undefined> {
  const left: string[] = [];
  for (const file of files) {
    signal.throwIfAborted();
    await work(file).catch((error: unknown) => {
      if (error instanceof FatalToolError || signal.aborted) throw error;
      left.push(`${labelIn(workspace.folders, file)} (${messageOf(error)})`);
    });
  }
  // Fails unless the folder is empty.
  for (const folder of folders.toReversed()) await rmdir(folder).catch(() => undefined);
  return left.length > 0 ? `Left in place: ${listed(left, MAX_NAMED)}` : undefined;
}
