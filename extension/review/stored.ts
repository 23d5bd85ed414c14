// Where pending changes are stored, and how a process finds those of its folders without parsing any.
// Activation loads this file, so it must not import the rest of the review.
import { createHash, randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import type { Disposable } from "../base/emitter.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { resolveLinks } from "../workspace/paths.ts";

export const POLL_MS = 500;
/** Deeper folders are left out of a record's name, which has to fit in 255 bytes. */
const MAX_DEPTH = 30;

/** The folder of the records. Each file with pending changes has one, whichever workspace it is in. */
export function recordsFolder(home: string): string {
  return join(home, "review", "pending");
}

/** The name begins with a short hash of each folder above the file, so a folder's records share a prefix. */
export function recordName(path: string): string {
  return `${prefixOf(dirname(path))}-${hash(path, 32)}.json`;
}

export async function recordNamesIn(home: string, folders: readonly string[]): Promise<string[]> {
  const prefixes = folders.map((folder) => prefixOf(resolveLinks(folder)));
  const names = await readdir(recordsFolder(home)).catch(() => []);
  return names.filter((name) => name.endsWith(".json") && prefixes.some((each) => name.startsWith(each)));
}

export async function hasPendingChanges(home: string, folders: readonly string[]): Promise<boolean> {
  await migrateRecords(home);
  return (await recordNamesIn(home, folders)).length > 0;
}

/** Calls the listener whenever a process has changed some review, and these folders have pending changes. */
export function watchForPendingChanges(
  home: string,
  folders: readonly string[],
  listener: () => void,
): Disposable {
  let seen: string | undefined;
  let isDisposed = false;
  const check = async () => {
    const [last, current] = [seen, await readChangeToken(home)];
    seen = current;
    if (current !== last && (await hasPendingChanges(home, folders)) && !isDisposed) listener();
  };
  const timer = setInterval(() => void check().catch(console.error), POLL_MS).unref();
  return {
    dispose() {
      isDisposed = true;
      clearInterval(timer);
    },
  };
}

/** Returns a text that is different after each `announceChange`. Polling it is cheaper than a search. */
export function readChangeToken(home: string): Promise<string> {
  return readFile(join(home, "review", "changed"), "utf8").catch(() => "");
}

/** Tells other processes that a record or the undo history has changed. If it fails, they only notice later. */
export async function announceChange(home: string): Promise<void> {
  await mkdir(join(home, "review"), { recursive: true, mode: OWNER_ONLY_FOLDER })
    .then(() => writeFile(join(home, "review", "changed"), randomUUID(), { mode: OWNER_ONLY_FILE }))
    .catch(() => undefined);
}

/** Moves the records of the first format, which lay in `review/` under a hash of the whole path. */
export async function migrateRecords(home: string): Promise<void> {
  const folder = join(home, "review");
  const migrate = async (name: string) => {
    const { path } = JSON.parse(await readFile(join(folder, name), "utf8")) as { path: string };
    await mkdir(recordsFolder(home), { recursive: true, mode: OWNER_ONLY_FOLDER });
    await rename(join(folder, name), join(recordsFolder(home), recordName(path)));
  };
  // A record that cannot be read stays where it is. Another process may also have moved it first.
  for (const name of await readdir(folder).catch(() => []))
    if (name.endsWith(".json")) await migrate(name).catch(() => undefined);
}

export function hash(content: string | Uint8Array, length: number): string {
  return createHash("sha256").update(content).digest("hex").slice(0, length);
}

function prefixOf(folder: string): string {
  const names = folder.split(sep).filter(Boolean).slice(0, MAX_DEPTH);
  return names.map((name) => hash(name, 6)).join("");
}
