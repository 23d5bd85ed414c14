// Puts a file, a link or a folder at a path in the place of whatever is there, as undoing a command needs.
import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { chmod, type FileHandle, mkdir, rename, rmdir, symlink, unlink } from "node:fs/promises";
import { dirname } from "node:path";
import { MIB } from "../base/bytes.ts";
import { draftPrefix, writeAtomic } from "../base/write-atomic.ts";
import { MAX_FILE_MB, storeFile } from "./disk.ts";

export type EntryContent =
  | { readonly kind: "file"; readonly bytes: Buffer; readonly mode: number | undefined }
  | { readonly kind: "link"; readonly target: string }
  | { readonly kind: "folder" };

/** What is at a path. Only a file has bytes. */
export interface FoundEntry {
  readonly stats: Stats;
  readonly bytes?: Buffer;
}

/** Without content, only removes what was found. Throws for a folder that is not empty, and follows no link. */
export async function replaceEntry(
  path: string,
  found: FoundEntry | undefined,
  content: EntryContent | undefined,
) {
  const isFolder = found?.stats.isDirectory() ?? false;
  if (isFolder && content?.kind === "folder") return;
  if (isFolder) await rmdir(path);
  else if (found && (!content || content.kind === "folder")) await unlink(path);
  if (!content) return;

  await mkdir(content.kind === "folder" ? path : dirname(path), { recursive: true });
  if (content.kind === "file") await replaceFile(path, found, content.bytes, content.mode);
  if (content.kind !== "link") return;
  const tempPath = `${draftPrefix(path, process.pid)}${randomUUID()}.tmp`;
  await symlink(content.target, tempPath);
  await rename(tempPath, path);
}

async function replaceFile(
  path: string,
  found: FoundEntry | undefined,
  bytes: Buffer,
  mode: number | undefined,
) {
  if (!found?.bytes?.equals(bytes) || found.stats.nlink > 1) {
    // Writing through a hard link, which the command may have made, would change another file too.
    if (found?.bytes && found.stats.nlink === 1 && found.stats.size <= MAX_FILE_MB * MIB) {
      if (!(await storeFile(path, bytes, found.bytes))) throw new Error("edited since");
    } else {
      await writeAtomic(path, (file: FileHandle) => file.writeFile(bytes), { mode: mode ?? 0o666 });
    }
  }
  if (mode !== undefined) await chmod(path, mode);
}
