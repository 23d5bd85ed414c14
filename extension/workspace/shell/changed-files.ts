// Git says which files may differ, and their timestamps say whether they changed while a command ran.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { splitRecords, tryGit } from "../git.ts";

interface Snapshot {
  readonly repository: string;
  /** It is undefined before the first commit. */
  readonly commit: string | undefined;
  /** The change time and size of each file that differs from that commit, by its path. */
  readonly timestamps: ReadonlyMap<string, string>;
}

/** Finds the files that a turn's commands change, in the folders that are in a git repository. */
export class CommandChangeDetector {
  readonly #folders: readonly string[];
  readonly #changed = new Set<string>();
  #watch: { before: Snapshot[]; edited: Set<string> } | undefined;

  constructor(folders: readonly string[]) {
    this.#folders = folders;
  }

  /** Begins to watch, unless it has already. It is called before a command runs. */
  async watch(): Promise<void> {
    this.#watch ??= { before: await snapshotsOf(this.#folders), edited: new Set() };
  }

  /** Leaves a file out of this watch, because a file tool changes it and not a command. */
  ignore(path: string): void {
    this.#watch?.edited.add(path);
  }

  /** Ends the watch. Resolves with all the files that have changed so far. */
  async finish(): Promise<string[]> {
    const { before = [], edited } = this.#watch ?? {};
    this.#watch = undefined;
    for (const path of (await Promise.all(before.map(changesSince))).flat())
      if (!edited?.has(path)) this.#changed.add(path);
    return [...this.#changed].sort();
  }
}

async function snapshotsOf(folders: readonly string[]): Promise<Snapshot[]> {
  const roots = await Promise.all(folders.map((folder) => tryGit(folder, "rev-parse", "--show-toplevel")));
  const repositories = new Set(roots.flatMap((root) => root?.replace(/\n$/, "") ?? []));
  return (await Promise.all([...repositories].map(snapshotOf))).filter((snapshot) => snapshot !== undefined);
}

async function snapshotOf(repository: string): Promise<Snapshot | undefined> {
  const [status, commit] = await Promise.all([
    tryGit(repository, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"),
    tryGit(repository, "rev-parse", "--verify", "HEAD"),
  ]);
  if (status === undefined) return undefined;
  const paths = splitRecords(status).map((record) => join(repository, record.slice("XY ".length)));
  return {
    repository,
    commit: commit?.trim(),
    timestamps: new Map(paths.map((path) => [path, timestampOf(path)])),
  };
}

async function changesSince({ repository, commit, timestamps }: Snapshot): Promise<string[]> {
  const now = await snapshotOf(repository);
  if (!now) return [];
  const range = commit === now.commit ? [] : [commit, now.commit].filter((each) => each !== undefined);
  const committed =
    range.length > 0
      ? await tryGit(repository, "diff-tree", "-r", "--root", "--no-commit-id", "--name-only", "-z", ...range)
      : "";
  const candidates = [
    ...timestamps.keys(),
    ...now.timestamps.keys(),
    ...splitRecords(committed).map((name) => join(repository, name)),
  ];
  return [...new Set(candidates)].filter(
    (path) => timestamps.get(path) !== (now.timestamps.get(path) ?? timestampOf(path)),
  );
}

function timestampOf(path: string): string {
  try {
    const { ctimeNs, size } = lstatSync(path, { bigint: true });
    return [ctimeNs, size].join();
  } catch {
    return "missing";
  }
}
