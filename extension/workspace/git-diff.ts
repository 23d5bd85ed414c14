import { join } from "node:path";
import { runGit, splitRecords } from "./git.ts";

/** The headers of this many files alone overfill an attachment, and their names still fit on a command line. */
const MAX_FILES = 1000;

/** Returns a folder's changes since the last commit, without the files that are withheld. */
export async function diffOf(cwd: string, isWithheld: (path: string) => boolean): Promise<string> {
  const diff = (...args: string[]) =>
    runGit(cwd, "diff", "--no-color", "--no-ext-diff", "--relative", ...args).then(String);
  const names = splitRecords(await diff("--name-only", "-z", "--no-renames", "HEAD", "--"));
  const withheld = names.filter((name) => isWithheld(join(cwd, name)));
  // Where a folder has replaced a file, the file's name would select all that the folder holds.
  const shown = names
    .filter((name) => !withheld.some((each) => each === name || each.startsWith(`${name}/`)))
    .slice(0, MAX_FILES);
  return shown.length > 0 ? diff("--submodule=short", "HEAD", "--", ...shown) : "";
}
