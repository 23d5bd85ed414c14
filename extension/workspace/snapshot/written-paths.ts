import { basename, dirname, join } from "node:path";
import { forEachInSlices } from "../../base/time-slices.ts";
import type { ObservedWrites } from "../command-watch.ts";
import { closest, resolveLinks } from "../paths.ts";
import { type EntryChange, lstatIfPresent } from "./entry.ts";
import type { Snapshot } from "./snapshot.ts";

/** The file system's clock lags behind ours, and a file is written for a while after it is opened. */
const GAP_MARGIN_MS = { before: 50, after: 1000 };

/** The places that a command was seen to write to. A path through a link counts for the link and for its target. */
export class WrittenPaths {
  readonly paths = new Set<string>();
  /** Those of the paths that a rename named. No other system call changes what is below its path. */
  readonly renamed = new Set<string>();
  readonly #ancestors = new Set<string>();

  /** The snapshot still has the links that the command has removed or changed since. */
  static async resolve(observed: ObservedWrites | undefined, snapshot: Snapshot): Promise<WrittenPaths> {
    const written = new WrittenPaths();
    const renamed = new Set(observed?.renames.flat());
    const realFolders = new Map<string, string>();
    await forEachInSlices(observed?.paths ?? [], (path) => {
      const add = (place: string) => written.#add(place, renamed.has(path));
      add(path);
      try {
        const folder = realFolders.get(dirname(path)) ?? resolveLinks(dirname(path));
        realFolders.set(dirname(path), folder);
        const real = join(folder, basename(path));
        add(real);
        if (lstatIfPresent(real)?.isSymbolicLink()) add(resolveLinks(real));
        add(snapshot.followKnownLink(real));
      } catch {
        // The path leads through a file, or round a loop of links.
      }
      add(snapshot.followKnownLink(path));
    });
    return written;
  }

  /** Whether the change is at a written path or below a renamed one, or created something that holds one. */
  explains({ path, before }: EntryChange): boolean {
    if (this.paths.has(path) || (!before && this.#ancestors.has(path))) return true;
    return closest(path, (folder) => this.renamed.has(folder)) !== undefined;
  }

  #add(path: string, isRenamed: boolean): void {
    this.paths.add(path);
    if (isRenamed) this.renamed.add(path);
    for (let at = dirname(path); !this.#ancestors.has(at); at = dirname(at)) this.#ancestors.add(at);
  }
}

/** Whether the change may have been made while writes went unseen. `since` is when the command began. */
export function mayBeInGap(
  { path, after }: EntryChange,
  gaps: ObservedWrites["gaps"],
  since: number,
): boolean {
  if (gaps.length === 0) return false;
  let changedAt: number | undefined;
  try {
    changedAt = after && lstatIfPresent(path)?.ctimeMs;
  } catch {
    return true;
  }
  // A deletion leaves no time, a move leaves an old one, and some file systems keep only whole seconds.
  if (changedAt === undefined || changedAt < since || changedAt % 1000 === 0) return true;
  // Whatever is added to a folder later gives it a new time.
  if (after?.kind === "folder") return true;
  return gaps.some(
    ([from, to]) => changedAt >= from - GAP_MARGIN_MS.before && changedAt <= to + GAP_MARGIN_MS.after,
  );
}
