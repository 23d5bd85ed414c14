import { dirname } from "node:path";
import { type Entry, type EntryChange, type EntryState, hasCopy, identityOf } from "./entry.ts";

/**
 * Renaming a folder carries along what has no copy in it, such as ignored data. That is not the command's own work,
 * and if it has been copied in its new place, that copy also serves for the old one.
 */
export function matchMoves(changes: readonly EntryChange[]): EntryChange[] {
  const gone = new Map<string, EntryState & Partial<Entry>>();
  for (const { before, after } of changes)
    if (before && !after && !hasCopy(before) && before.role !== "output")
      gone.set(identityOf(before), before);
  if (gone.size === 0) return [...changes];
  /** Nothing could put the contents of these folders back in the old place, so undo must leave them in the new. */
  const unlisted = new Set<string>();
  return changes.map((change) => {
    const { path, after } = change;
    const origin = after && gone.get(identityOf(after));
    if (!after || (!origin && !unlisted.has(dirname(path)))) return change;
    if (!origin || (origin.kind === "folder" && !origin.children)) {
      unlisted.add(path);
      if (after.role === "copied") after.role = "uncopied";
    } else if (hasCopy(after)) {
      Object.assign(origin, { role: after.role, blob: after.blob });
    }
    return { ...change, isMovedHere: true };
  });
}
