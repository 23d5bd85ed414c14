import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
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
    const folder = dirname(path);
    if (existsSync(join(folder, ".git"))) return new Repository(folder);
    return folder === path ? undefined : Repository.around(folder);
  }

  private constructor(root: string) {
    this.#root = root;
  }

  /** Nothing before the first commit. */
  async head(): Promise<Head | undefined> {
    const [commit, branch] = await this.#lines("rev-parse", "HEAD", "--symbolic-full-name", "HEAD");
    return commit && branch ? { commit, branch } : undefined;
  }

  /** A file that changes whenever the head moves. */
  async headLog(): Promise<string | undefined> {
    const [folder] = await this.#lines("rev-parse", "--absolute-git-dir");
    return folder && join(folder, "logs", "HEAD");
  }

  async bytesAt(head: Head | undefined, path: string): Promise<Buffer | undefined> {
    return head && this.#git("cat-file", "blob", `${head.commit}:${relative(this.#root, path)}`);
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
