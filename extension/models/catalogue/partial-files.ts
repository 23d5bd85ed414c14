// A download's only state is its unfinished files, so it can go on after any restart, in any window.
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { tryLock } from "../../base/lock.ts";
import type { Offer } from "./catalogue.ts";
import { downloadFolder } from "./places.ts";
import { modelName } from "./shards.ts";

const PARTIAL_SUFFIX = /\.[\da-f]{12}\.partial$/;

/** The checksum in the name keeps the start of one upload from being joined to the end of another. */
export function partialPath(path: string, sha256: string): string {
  return `${path}.${sha256.slice(0, 12)}.partial`;
}

export function isPartial(path: string): boolean {
  return PARTIAL_SUFFIX.test(path);
}

/** The offer's files in the download folder, whole or not. */
export async function filesOnDisk(home: string, offer: Offer): Promise<string[]> {
  const folder = downloadFolder(home, offer);
  const names = await readdir(folder).catch(() => []);
  return names
    .filter((name) => modelName(name.replace(PARTIAL_SUFFIX, "")) === offer.file)
    .map((name) => join(folder, name));
}

/** How much has arrived of a download that was begun and not finished. */
export async function unfinishedBytes(home: string, offer: Offer): Promise<number | undefined> {
  const paths = await filesOnDisk(home, offer);
  if (!paths.some(isPartial)) return undefined;
  return (await Promise.all(paths.map(sizeOf))).reduce((sum: number, size) => sum + (size ?? 0), 0);
}

export function discardDownload(home: string, offer: Offer): Promise<void> {
  return withDownloadLock(home, offer, async () => {
    const paths = await filesOnDisk(home, offer);
    if (paths.some(isPartial)) await Promise.all(paths.map((path) => rm(path)));
  });
}

export async function withDownloadLock<Result>(
  home: string,
  offer: Offer,
  work: () => Promise<Result>,
): Promise<Result> {
  // A lock's name ends at its first dot.
  const release = await tryLock(home, `download-${offer.id.replaceAll(".", "_")}`);
  if (!release) throw new Error(`${offer.name} is being downloaded in another window or terminal.`);
  try {
    return await work();
  } finally {
    await release();
  }
}

export async function sizeOf(path: string): Promise<number | undefined> {
  return (await stat(path).catch(() => undefined))?.size;
}
