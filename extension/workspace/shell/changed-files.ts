// Git says which files may differ, and their timestamps say whether they changed while a command ran.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { splitRecords, tryGit } from "../git.ts";

interface Snapshot {
  readonly repository: string;
  /** Nothing before the first commit. */
  readonly commit: string | undefined;
  /** Of each file that differs from that commit. */
  readonly stamps: ReadonlyMap<string, string>;
}

/** Finds the files that a turn's commands change, in the folders that are in a git repository. */
export class ChangedFiles {
  readonly #folders: readonly string[];
  readonly #changed = new Set<string>();
  #watch: { before: Snapshot[]; edited: Set<string> } | undefined;

  constructor(folders: readonly string[]) {
    this.#folders = folders;
  }

  /** A command is about to run, or is running. */
  async watch(): Promise<void> {
    this.#watch ??= { before: await snapshotsOf(this.#folders), edited: new Set() };
  }

  /** A file tool changes this one meanwhile. */
  excuse(path: string): void {
    this.#watch?.edited.add(path);
  }

  /** Ends the watch. Resolves with all the files that have changed so far. */
  async settle(): Promise<string[]> {
    const { before = [], edited } = this.#watch ?? {};
    this.#watch = undefined;
    for (const path of (await Promise.all(before.map(changesSince))).flat())
      if (!edited?.has(path)) this.#changed.add(path);
    return [...this.#changed].sort();
  }
}

async function snapshotsOf(folders: readonly string[]): Promise<Snapshot[]> {
  const tops = await Promise.all(folders.map((folder) => tryGit(folder, "rev-parse", "--show-toplevel")));
  const repositories = new Set(tops.flatMap((top) => top?.replace(/\n$/, "") ?? []));
  return (await Promise.all([...repositories].map(snapshotOf))).filter((snapshot) => snapshot !== undefined);
}

async function snapshotOf(repository: string): Promise<Snapshot | undefined> {
  const [status, commit] = await Promise.all([
    tryGit(repository, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"),
    tryGit(repository, "rev-parse", "--verify", "HEAD"),
  ]);
  if (status === undefined) return undefined;
  const paths = splitRecords(status).map((record) => join(repository, record.slice("XY ".length)));
  return { repository, commit: commit?.trim(), stamps: new Map(paths.map((path) => [path, stampOf(path)])) };
}

async function changesSince({ repository, commit, stamps }: Snapshot): Promise<string[]> {
  const now = await snapshotOf(repository);
  if (!now) return [];
  const range = commit === now.commit ? [] : [commit, now.commit].filter((each) => each !== undefined);
  const committed =
    range.length > 0
      ? await tryGit(repository, "diff-tree", "-r", "--root", "--no-commit-id", "--name-only", "-z", ...range)
      : "";
  const suspects = [
    ...stamps.keys(),
    ...now.stamps.keys(),
    ...splitRecords(committed).map((name) => join(repository, name)),
  ];
  return [...new Set(suspects)].filter(
    (path) => stamps.get(path) !== (now.stamps.get(path) ?? stampOf(path)),
  );
}

function stampOf(path: string): string {
  try {
    const { ctimeNs, size } = lstatSync(path, { bigint: true });
    return [ctimeNs, size].join();
  } catch {
    return "missing";
  }
}
