// A lock between processes that a crash releases at once. Lock libraries go by a timer instead, which
// makes the user wait after a crash and gives the lock away while the laptop sleeps.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ifMissing } from "./errors.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "./paths.ts";

export type Release = () => Promise<void>;

const ATTEMPTS = 6;
const LONGEST_PAUSE_MS = 30;

let ownBirthmark: Promise<string | undefined> | undefined;

/** Resolves with nothing if another holds the lock. */
export async function tryLock(home: string, name: string): Promise<Release | undefined> {
  const folder = join(home, "locks");
  await mkdir(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const claim = await newClaim(name);
  const release = () => rm(join(folder, claim), { force: true });

  // Each claims first and looks second, so two can both step back but never both go on.
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    await writeFile(join(folder, claim), "", { mode: OWNER_ONLY_FILE });
    if (!(await hasRival(folder, name, claim))) return release;
    await release();
    await sleep(Math.random() * LONGEST_PAUSE_MS);
  }
  return undefined;
}

/** A unique file name that tells which process made it. */
export async function newClaim(name: string): Promise<string> {
  return [name, process.pid, await (ownBirthmark ??= birthmarkOf(process.pid)), randomUUID()].join(".");
}

export async function isClaimAlive(claim: string): Promise<boolean> {
  const [, pid, birthmark] = claim.split(".");
  return (await birthmarkOf(Number(pid))) === birthmark;
}

/** Whether another living process holds the lock. */
export async function isLockedElsewhere(home: string, name: string): Promise<boolean> {
  return hasRival(join(home, "locks"), name, `${name}.${process.pid}.`);
}

/** Whether any claim to the lock stands, other than those that begin with `own`. */
async function hasRival(folder: string, name: string, own: string): Promise<boolean> {
  const claims = await readdir(folder).catch(ifMissing<string[]>([]));
  const rivals = claims.filter((claim) => claim.startsWith(`${name}.`) && !claim.startsWith(own));
  return (await Promise.all(rivals.map((rival) => stillStands(folder, rival)))).includes(true);
}

async function stillStands(folder: string, claim: string): Promise<boolean> {
  if (await isClaimAlive(claim)) return true;
  await rm(join(folder, claim), { force: true });
  return false;
}

/** Tells a living process from any other that has had its id. Nothing if it has died. */
async function birthmarkOf(pid: number): Promise<string | undefined> {
  const birth = await birthOf(pid).catch(() => undefined);
  return birth && createHash("sha1").update(birth).digest("hex").slice(0, 12);
}

async function birthOf(pid: number): Promise<string | undefined> {
  process.kill(pid, 0);
  if (process.platform === "win32") return "alive";
  if (process.platform === "darwin") {
    const env = { TZ: "UTC", LC_ALL: "C" };
    return (await promisify(execFile)("/bin/ps", ["-o", "lstart=", "-p", String(pid)], { env })).stdout;
  }
  const [boot, stat] = await Promise.all([
    readFile("/proc/sys/kernel/random/boot_id", "utf8"),
    readFile(`/proc/${pid}/stat`, "utf8"),
  ]);
  // The fields after the command's name, from the third on.
  const { 0: state, 19: startTime } = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  // In a container without an init, a dead process stays a zombie for ever.
  return state === "Z" ? undefined : `${boot} ${String(startTime)}`;
}
