import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

const LONGEST_DIFF_BYTES = 64 * 2 ** 20;
/** Their headers alone overfill an attachment, and their names still fit on a command line. */
const MOST_FILES = 1000;

/** A folder's changes since the last commit, without the files that are withheld. */
export async function diffOf(cwd: string, isWithheld: (path: string) => boolean): Promise<string> {
  const diff = async (...args: string[]) => {
    const command = ["--literal-pathspecs", "diff", "--no-color", "--no-ext-diff", "--relative", ...args];
    return (await promisify(execFile)("git", command, { cwd, maxBuffer: LONGEST_DIFF_BYTES })).stdout;
  };
  const names = (await diff("--name-only", "-z", "--no-renames", "HEAD", "--")).split("\0").slice(0, -1);
  const withheld = names.filter((name) => isWithheld(join(cwd, name)));
  // Where a folder has replaced a file, the file's name would select all that the folder holds.
  const shown = names
    .filter((name) => !withheld.some((each) => each === name || each.startsWith(`${name}/`)))
    .slice(0, MOST_FILES);
  return shown.length > 0 ? diff("--submodule=short", "HEAD", "--", ...shown) : "";
}
