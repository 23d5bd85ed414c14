import { randomUUID } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import { open, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { OWNER_ONLY_FILE } from "./paths.ts";

export interface WholeFile {
  readonly mode?: number;
  /** Whether its bytes must be on the disk before it appears. */
  readonly isDurable?: boolean;
  /** Gives the finished draft its name. */
  readonly place?: (draft: string, path: string) => Promise<void>;
}

/** Leaves room in a draft's name for what is added to it. */
const LONGEST_STEM = 60;

/** How the paths of one process's drafts for a file begin. */
export function draftPrefix(path: string, pid: number): string {
  return join(dirname(path), `.${basename(path).slice(-LONGEST_STEM)}.${pid}-`);
}

/** Writes a file that appears whole or not at all, by way of a hidden draft beside it. */
export async function writeAtomic(
  path: string,
  write: (file: FileHandle, draft: string) => Promise<void>,
  { mode = OWNER_ONLY_FILE, isDurable = false, place = rename }: WholeFile = {},
): Promise<void> {
  const draft = `${draftPrefix(path, process.pid)}${randomUUID()}.tmp`;
  const file = await open(draft, "wx", mode);
  try {
    try {
      await write(file, draft);
      if (isDurable) await file.sync();
    } finally {
      await file.close();
    }
    await place(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
