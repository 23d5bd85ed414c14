// A download's partial files, lock and progress text. The partial files are its only state, so it can resume after
// a restart and in any window. This is apart from download.ts so that it can be used without loading the HTTP
// client.
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { formatBytes } from "../../base/bytes.ts";
import { tryLock } from "../../base/lock.ts";
import { duration } from "../../base/wording.ts";
import { modelName } from "../../worker/shared/model-file.ts";
import type { CatalogueEntry } from "./catalogue.ts";
import { downloadFolder } from "./installed-models.ts";

const PARTIAL_SUFFIX = /\.[\da-f]{12}\.partial$/;

/** The checksum in the name keeps the start of one upload from being joined to the end of another. */
export function partialPath(path: string, sha256: string): string {
  return `${path}.${sha256.slice(0, 12)}.partial`;
}

export function isPartial(path: string): boolean {
  return PARTIAL_SUFFIX.test(path);
}

/** Lists an entry's files in the download folder, both complete and partial. */
export async function filesOnDisk(home: string, entry: CatalogueEntry): Promise<string[]> {
  const folder = downloadFolder(home, entry);
  const names = await readdir(folder).catch(() => []);
  return names
    .filter((name) => modelName(name.replace(PARTIAL_SUFFIX, "")) === entry.file)
    .map((name) => join(folder, name));
}

/** Returns the bytes received so far of an unfinished download, or undefined if there is none. */
export async function unfinishedBytes(home: string, entry: CatalogueEntry): Promise<number | undefined> {
  const paths = await filesOnDisk(home, entry);
  if (!paths.some(isPartial)) return undefined;
  return (await Promise.all(paths.map(sizeOf))).reduce((sum: number, size) => sum + (size ?? 0), 0);
}

export function discardDownload(home: string, entry: CatalogueEntry): Promise<void> {
  return withDownloadLock(home, entry, async () => {
    const paths = await filesOnDisk(home, entry);
    if (paths.some(isPartial)) await Promise.all(paths.map((path) => rm(path)));
  });
}

export async function withDownloadLock<Result>(
  home: string,
  entry: CatalogueEntry,
  work: () => Promise<Result>,
): Promise<Result> {
  // A lock's name ends at its first dot.
  const release = await tryLock(home, `download-${entry.id.replaceAll(".", "_")}`);
  if (!release) throw new Error(`${entry.name} is being downloaded in another window or terminal.`);
  try {
    return await work();
  } finally {
    await release();
  }
}

export async function sizeOf(path: string): Promise<number | undefined> {
  return (await stat(path).catch(() => undefined))?.size;
}

export interface DownloadProgress {
  /** In the `checking` phase, the bytes from before a pause are read again to compute the checksum. */
  readonly phase: "checking" | "fetching";
  readonly done: number;
  readonly total: number;
}

const REPORT_INTERVAL_MS = 250;
/** The time left is shown only after this long, when the rate can be trusted. */
const SETTLING_MS = 2000;

/** Returns a listener that throttles a download's progress to a few calls of `show` a second. */
export function progressReporter(
  show: (text: string, fraction: number) => void,
): (progress: DownloadProgress) => void {
  let start: { phase: DownloadProgress["phase"]; done: number; time: number } | undefined;
  let due: NodeJS.Timeout | undefined;
  let latest: DownloadProgress;
  const report = () => {
    due = undefined;
    const { phase, done, total } = latest;
    const time = performance.now();
    if (start?.phase !== phase) start = { phase, done, time };
    const rate = ((done - start.done) * 1000) / (time - start.time);
    const pace =
      time - start.time > SETTLING_MS && rate > 0 ? `, ${duration((total - done) / rate)} left` : "";
    const amount = `${formatBytes(done)} of ${formatBytes(total)}`;
    show(phase === "checking" ? `Checking what has arrived: ${amount}` : amount + pace, done / total);
  };
  return (progress) => {
    latest = progress;
    due ??= setTimeout(report, REPORT_INTERVAL_MS).unref();
  };
}
