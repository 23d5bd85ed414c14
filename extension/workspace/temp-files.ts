// A process that is killed as it saves a file leaves a temporary file in the user's project. So each save has a
// marker in the data folder while it lasts, and the next turn cleans up after the markers of processes that ended.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isClaimAlive, newClaim } from "../base/lock.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { draftPrefix } from "../base/write-atomic.ts";

const SAVES = "saves";

export async function whileSaving<Result>(
  home: string,
  path: string,
  save: () => Promise<Result>,
): Promise<Result> {
  const marker = join(home, SAVES, await newClaim("save"));
  await mkdir(dirname(marker), { recursive: true, mode: OWNER_ONLY_FOLDER });
  await writeFile(marker, draftPrefix(path, process.pid), { mode: OWNER_ONLY_FILE });
  return save().finally(() => rm(marker, { force: true }));
}

/** Whatever cannot be removed now is tried again the next time. */
export async function removeStaleTempFiles(home: string): Promise<void> {
  const claims = await readdir(join(home, SAVES)).catch(() => []);
  await Promise.allSettled(
    claims.map(async (claim) => (await isClaimAlive(claim)) || cleanUpAfter(join(home, SAVES, claim))),
  );
}

async function cleanUpAfter(marker: string): Promise<void> {
  const prefix = await readFile(marker, "utf8");
  // A marker that was only partly written names no temporary file.
  const names = prefix.endsWith("-") ? await readdir(dirname(prefix)).catch(() => []) : [];
  for (const path of names.map((name) => join(dirname(prefix), name)))
    if (path.startsWith(prefix) && /^[\da-f-]{36}\.tmp$/.test(path.slice(prefix.length))) await rm(path);
  await rm(marker);
}
