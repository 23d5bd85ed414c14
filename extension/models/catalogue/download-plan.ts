// Decides what a download of a catalogue's model consists of, given what is on this machine already.
import { dirname, join } from "node:path";
import {
  type CatalogueEntry,
  fitsInMemory,
  idleCapacity,
  type MemoryCapacity,
  type PublishedFile,
} from "./catalogue.ts";
import { findInstalledCopy, type InstalledModel } from "./installed-models.ts";

/** A model, a model with its drafter, or the drafter alone for a model that is here. */
export interface Download extends PublishedFile {
  /** The drafter that is fetched along with the model. */
  readonly withDrafter?: PublishedFile;
  /** If the download is a drafter alone, this is the path of its model. */
  readonly forModel?: string;
}

/** Returns what is missing of an entry, or undefined if all of it that this machine can use is here. */
export function planDownload(
  home: string,
  entry: CatalogueEntry,
  machine: MemoryCapacity & { readonly installed: readonly InstalledModel[] },
): Download | undefined {
  const { drafter } = entry;
  // The model itself may be what is taking up the memory, so the machine is judged as if it were idle.
  const wantsDrafter =
    drafter && fitsInMemory({ ...entry, bytes: entry.bytes + drafter.bytes }, idleCapacity(machine));
  const folder = downloadFolder(home, entry);
  const copy = findInstalledCopy(entry, machine.installed);
  if (copy?.name !== entry.file) {
    const isShared = machine.installed.some(({ path, hasDrafter }) => hasDrafter && dirname(path) === folder);
    return wantsDrafter && !isShared ? { ...entry, withDrafter: drafter } : entry;
  }
  if (copy.hasDrafter) return undefined;
  if (entry.repositoryWithoutMtp && dirname(copy.path) !== folder) return entry;
  return wantsDrafter ? { ...drafter, forModel: copy.path } : undefined;
}

/** The files of a download. Its own file comes first. */
export function filesOf(download: Download): PublishedFile[] {
  return download.withDrafter ? [download, download.withDrafter] : [download];
}

export function downloadSize(download: Download): number {
  return filesOf(download).reduce((sum, { bytes }) => sum + bytes, 0);
}

/** A drafter goes into its model's folder, whichever repository it comes from, since the engine looks there. */
export function downloadFolder(home: string, { repository, forModel }: Download): string {
  return forModel ? dirname(forModel) : join(home, "models", repository);
}
