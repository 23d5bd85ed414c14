import { basename, dirname, join } from "node:path";
import { forEachInSlices } from "../../base/time-slices.ts";
import { resolveLinks } from "../paths.ts";
import { type EntryChange, lstatIfPresent } from "./entry.ts";
import type { Snapshot } from "./snapshot.ts";

/** The places that a command was seen to write to. A path through a link counts for the link and for its target. */
export class WrittenPaths {
  readonly paths = new Set<string>();
  readonly #ancestors = new Set<string>();

  /** The snapshot still has the links that the command has removed or changed since. */
  static async resolve(observed: Iterable<string>, snapshot: Snapshot): Promise<WrittenPaths> {
    const written = new WrittenPaths();
    const realFolders = new Map<string, string>();
    await forEachInSlices(observed, (path) => {
      written.#add(path);
      try {
        const folder = realFolders.get(dirname(path)) ?? resolveLinks(dirname(path));
        realFolders.set(dirname(path), folder);
        const real = join(folder, basename(path));
        written.#add(real);
        // On macOS, resolving a path also gives its name the case that it has on disk.
        if (process.platform === "darwin" || lstatIfPresent(real)?.isSymbolicLink())
          written.#add(resolveLinks(real));
        written.#add(snapshot.followKnownLink(real));
      } catch {
        // The path leads through a file, or round a loop of links.
      }
      written.#add(snapshot.followKnownLink(path));
    });
    return written;
  }

  /** Whether the change is at or below a written path, or created something that holds one. */
  explains({ path, before }: EntryChange): boolean {
    if (!before && this.#ancestors.has(path)) return true;
    for (let at = path; !this.paths.has(at); at = dirname(at)) if (at === dirname(at)) return false;
    return true;
  }

  #add(path: string): void {
    this.paths.add(path);
    for (let at = dirname(path); !this.#ancestors.has(at); at = dirname(at)) this.#ancestors.add(at);
  }
}
