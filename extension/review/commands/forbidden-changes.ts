// The sandbox cannot stop a command from creating a forbidden path, or from replacing a link at one. Such changes are
// put back here, and what the command had written is kept in the session's history.
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import type { RecordOptions } from "../../workspace/command-watch.ts";
import { replaceEntry } from "../../workspace/disk-entries.ts";
import type { Origin } from "../../workspace/origin.ts";
import { closest, resolveLinks } from "../../workspace/paths.ts";
import type { TakenChanges } from "../../workspace/snapshot/change-feed.ts";
import { type EntryChange, type EntryState, hasCopy, identityOf } from "../../workspace/snapshot/entry.ts";
import { readBlob } from "../../workspace/snapshot/pack-store.ts";
import type { ReviewTracker } from "../tracker.ts";

/** Returns the paths that are as they were again, each folder before its contents. */
export async function revertForbidden(
  { history, changeFeed }: ReviewTracker,
  origin: Origin,
  { changes, written }: TakenChanges,
  { observed, isForbidden }: RecordOptions,
): Promise<Set<string>> {
  const reverted = new Set<string>();
  if (!isForbidden) return reverted;
  const net = new Map<string, EntryChange>();
  for (const change of changes)
    net.set(change.path, { ...change, before: (net.get(change.path) ?? change).before });
  const own = [...net.values()].filter((change) => !change.isMovedHere && written.explains(change));
  const forbidden = own.filter(
    ({ path, before, after }) => !(after ?? before)?.mayBeOutput && isForbidden(path),
  );
  if (forbidden.length === 0) return reverted;

  const sources = sourcesOf(forbidden, own, observed?.renames ?? []);
  const all = [...new Set([...forbidden, ...sources])].sort((a, b) => (a.path < b.path ? -1 : 1));
  const paths = all.map(({ path }) => path);
  await changeFeed.excluding(paths, async () => {
    for (const { path, before, after } of all) {
      const staysFolder = before?.kind === "folder" && after?.kind === "folder";
      if (staysFolder || (before && !hasCopy(before))) continue;
      await history.takeOut(origin, path);
      if (!before || (await restore(path, before))) reverted.add(path);
    }
  });
  return reverted;
}

/** Returns the deletions of what was moved to a forbidden path, so that taking that out does not leave neither. */
function sourcesOf(
  forbidden: readonly EntryChange[],
  changes: readonly EntryChange[],
  renames: readonly (readonly [string, string])[],
): EntryChange[] {
  const contentOf = (state: EntryState) =>
    state.size > 0 && state.blob ? state.blob.hash : identityOf(state);
  const contents = new Set(forbidden.flatMap(({ after }) => (after ? contentOf(after) : [])));
  const moved = new Set(forbidden.map(({ path }) => path));
  for (const [from, to] of renames.toReversed()) if (moved.has(to)) moved.add(from);

  const deletions = changes.filter(({ after }) => !after);
  const withFolders = new Set<string>();
  for (const { path, before } of deletions)
    if ((before && contents.has(contentOf(before))) || closest(path, (each) => moved.has(each)))
      for (let at = path; !withFolders.has(at); at = dirname(at)) withFolders.add(at);
  return deletions.filter(({ path }) => withFolders.has(path));
}

async function restore(path: string, { blob, target, mode }: EntryState): Promise<boolean> {
  if (resolveLinks(dirname(path)) !== dirname(path)) return false;
  if (blob)
    return replaceEntry(path, undefined, { kind: "file", bytes: readBlob(blob), mode: mode & 0o7777 });
  if (target !== undefined) return replaceEntry(path, undefined, { kind: "link", target });
  // The owner has to be able to write a folder, since its contents come next.
  await mkdir(path, { recursive: true, mode: mode | 0o700 });
  return true;
}
