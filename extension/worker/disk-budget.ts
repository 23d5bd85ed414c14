import { mkdir, readdir, rm, stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { GIB } from "../models/machine/bytes.ts";
import { OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { KV_SUFFIX, prefixesFolder, sessionsFolder } from "../sessions/files.ts";

const FREE_SPACE_FLOOR = 2 * GIB;

/**
 * Strips the least recently used KV files until one of `size` bytes fits at `path`. Journals are never touched.
 * Where no stripping would do, it strips nothing and says why.
 */
export async function makeRoom(home: string, path: string, size: number, budget: number): Promise<void> {
  const files = (await Promise.all([sessionsFolder(home), prefixesFolder(home)].map(kvFilesIn))).flat();
  const { bavail, bsize } = await statfs(home);
  const total = (some: typeof files) => some.reduce((sum, file) => sum + file.size, 0);
  const others = files.filter((file) => file.path !== path).sort((a, b) => a.usedAt - b.usedAt);

  let overBudget = total(others) + size - budget;
  // The old file at `path` stays until the new one is whole, unless its space is needed.
  let shortOfSpace = FREE_SPACE_FLOOR + size - bavail * bsize;
  if (size > budget) throw new Error("it is larger than the disk budget for saved states");
  if (shortOfSpace > total(files))
    throw new Error(`the disk would have less than ${FREE_SPACE_FLOOR / GIB} GiB free`);

  for (const file of [...others, ...files.filter((file) => file.path === path)]) {
    if (overBudget <= 0 && shortOfSpace <= 0) return;
    await rm(file.path, { force: true });
    overBudget -= file.size;
    shortOfSpace -= file.size;
  }
}

/** Also clears away what a killed worker left half written: only one worker runs, and it writes one file at a time. */
async function kvFilesIn(folder: string): Promise<{ path: string; size: number; usedAt: number }[]> {
  await mkdir(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const files = [];
  for (const name of await readdir(folder)) {
    const path = join(folder, name);
    if (name.includes(`${KV_SUFFIX}.`) && name.endsWith(".tmp")) await rm(path, { force: true });
    const found = name.endsWith(KV_SUFFIX) && (await stat(path).catch(() => undefined));
    if (found) files.push({ path, size: found.size, usedAt: found.mtimeMs });
  }
  return files;
}
