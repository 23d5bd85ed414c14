import { execFile } from "node:child_process";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { MAX_FILE_MB } from "./disk.ts";

export interface Head {
  readonly commit: string;
  readonly branch: string;
}

/** Reads the repository that a file is in. It never writes, and runs none of the repository's hooks or filters. */
export class Repository {
  readonly #root: string;

  static around(path: string): Repository | undefined {
    return Repository.holding(dirname(path));
  }

  static holding(folder: string): Repository | undefined {
    if (existsSync(join(folder, ".git"))) return new Repository(folder);
    return dirname(folder) === folder ? undefined : Repository.around(folder);
  }

  private constructor(root: string) {
    this.#root = root;
  }

  /** Nothing before the first commit. */
  async head(): Promise<Head | undefined> {
    const [commit, branch] = await this.#lines("rev-parse", "HEAD", "--symbolic-full-name", "HEAD");
    return commit && branch ? { commit, branch } : undefined;
  }

  /** Returns the path of a file that changes whenever the head moves. */
  headLog(): string {
    let folder = join(this.#root, ".git");
    try {
      // In a worktree or a submodule, `.git` is a file that names the folder.
      folder = resolve(this.#root, readFileSync(folder, "utf8").replace("gitdir:", "").trim());
    } catch {
      // It is the folder itself.
    }
    return join(folder, "logs", "HEAD");
  }

  async bytesAt(head: Head | undefined, path: string): Promise<Buffer | undefined> {
    return head && this.#git("cat-file", "blob", `${head.commit}:${relative(this.#root, path)}`);
  }

  /** The regular files in a folder that are tracked though an ignore file names them. */
  async trackedButIgnored(folder: string): Promise<string[]> {
    const listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", folder];
    const names = (
      await this.#git("--literal-pathspecs", "-c", "core.fsmonitor=false", ...listing)
    )?.toString();
    const paths = (names?.split("\0") ?? []).filter(Boolean).map((name) => join(this.#root, name));
    // A link on the way might lead out of the workspace.
    return paths.filter(
      (path) => statSync(path, { throwIfNoEntry: false })?.isFile() && realpathSync(path) === path,
    );
  }

  async #lines(...args: string[]): Promise<string[]> {
    return (await this.#git(...args))?.toString().split("\n") ?? [];
  }

  /** Nothing where git fails, as it does for what is not there. */
  #git(...args: string[]): Promise<Buffer | undefined> {
    const options = { cwd: this.#root, encoding: "buffer", maxBuffer: MAX_FILE_MB * 2 ** 20 } as const;
    return promisify(execFile)("git", args, options).then(
      ({ stdout }) => stdout,
      () => undefined,
    );
  }
}
