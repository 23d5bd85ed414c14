// A lock between processes that a crash releases at once. Lock libraries go by a timer instead, which
// makes the user wait after a crash and gives the lock away while the laptop sleeps.
import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "./errors.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "./paths.ts";

export type Release = () => Promise<void>;

const ATTEMPTS = 6;
const LONGEST_PAUSE_MS = 30;
const CLOCK_SLACK_MS = 60_000;

/** Resolves with nothing if another holds the lock. */
export async function tryLock(home: string, name: string): Promise<Release | undefined> {
  const folder = join(home, "locks");
  await mkdir(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const claim = `${name}.${process.pid}.${randomUUID()}`;
  const release = () => rm(join(folder, claim), { force: true });

  // Each claims first and looks second, so two can both step back but never both go on.
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    await writeFile(join(folder, claim), "", { mode: OWNER_ONLY_FILE });
    const rivals = (await readdir(folder)).filter((other) => other.startsWith(`${name}.`) && other !== claim);
    const standing = await Promise.all(rivals.map((rival) => stillStands(folder, rival)));
    if (!standing.includes(true)) return release;
    await release();
    await sleep(Math.random() * LONGEST_PAUSE_MS);
  }
  return undefined;
}

async function stillStands(folder: string, claim: string): Promise<boolean> {
  const path = join(folder, claim);
  try {
    const pid = Number(claim.split(".")[1]);
    process.kill(pid, 0);
    // After a reboot the process id may be somebody else's.
    const isRecent = (await stat(path)).mtimeMs > Date.now() - uptime() * 1000 - CLOCK_SLACK_MS;
    if (isRecent && !(await isZombie(pid))) return true;
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM", "ENOENT")) throw error;
  }
  await rm(path, { force: true });
  return false;
}

/** In a container without an init, a dead process keeps its id for ever. */
async function isZombie(pid: number): Promise<boolean> {
  return process.platform === "linux" && /^State:\s+Z/m.test(await readFile(`/proc/${pid}/status`, "utf8"));
}
