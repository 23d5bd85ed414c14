import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { ROOT } from "./project.ts";

export const CACHE = join(ROOT, ".cache");

const WAIT_FOR_OTHER_RUN = { stale: 30_000, retries: { forever: true, minTimeout: 200, maxTimeout: 1000 } };

/**
 * Returns the folder `.cache/NAME`, which `fill` makes on first use. The name must change whenever the contents
 * would. The folder appears atomically, so neither an interrupted nor a parallel run can corrupt it.
 */
export async function cached(name: string, fill: (folder: string) => Promise<unknown>): Promise<string> {
  const folder = join(CACHE, name);
  if (existsSync(folder)) return folder;

  await mkdir(CACHE, { recursive: true });
  const unlock = await lock(folder, { realpath: false, ...WAIT_FOR_OTHER_RUN });
  const partial = `${folder}.partial`;
  try {
    if (existsSync(folder)) return folder;
    console.error(`Preparing ${name}`);
    await rm(partial, { recursive: true, force: true });
    await mkdir(partial);
    await fill(partial);
    await rename(partial, folder);
    return folder;
  } finally {
    await rm(partial, { recursive: true, force: true });
    await unlock();
  }
}

/** Returns a short hash of some files and other inputs, for use in the name of a cached folder. */
export function fingerprint(files: readonly string[], ...inputs: unknown[]): string {
  const contents = files.map((file) => readFileSync(file, "utf8"));
  return createHash("sha256")
    .update(JSON.stringify([contents, inputs]))
    .digest("hex")
    .slice(0, 12);
}
