import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { hasCode } from "../base/errors.ts";

export interface ResolvedPath {
  /** Absolute, with every link resolved. It need not exist. */
  readonly path: string;
  /** How the model and the user name it. */
  readonly label: string;
  /** Absolute, but with its links not followed. */
  readonly written: string;
  /** Whether the last part of the path as it was written is a symbolic link. */
  readonly isLink: boolean;
}

/**
 * Resolves a path that the model wrote. It checks no permission, so tools call `authorizePath` instead.
 * With several folders, a path begins with its folder's name; one that does not is taken to be in the first.
 * As in a shell, `~` is the home folder.
 */
export function resolvePath(folders: readonly string[], given: string): ResolvedPath {
  const roots = rootsOf(folders);
  const [first] = roots;
  if (!first) throw new Error("No folder is open.");
  const [head, ...rest] = given.split("/");
  const named = roots.length > 1 ? roots.find(({ name }) => name === head) : undefined;
  const base = head === "~" ? homedir() : named?.path;
  const written = base ? join(base, ...rest) : resolve(first.path, given);

  const path = resolveLinks(written);
  return { path, label: labelIn(folders, path), written, isLink: isLink(written) };
}

/** Returns the workspace's folders, with links resolved and names that tell them apart. */
export function rootsOf(folders: readonly string[]): { name: string; path: string }[] {
  return folders.map((folder, index) => {
    const sameNamed = folders.slice(0, index).filter((other) => basename(other) === basename(folder));
    const name = basename(folder) + (sameNamed.length > 0 ? `~${sameNamed.length + 1}` : "");
    return { name, path: resolveLinks(folder) };
  });
}

/** Returns the path as it is shown: relative to its folder, or absolute if it is outside the workspace. */
export function labelIn(folders: readonly string[], path: string): string {
  const root = rootsOf(folders).find((each) => contains(each.path, path));
  return root ? join(folders.length > 1 ? root.name : "", relative(root.path, path)) : path;
}

export function contains(folder: string, path: string): boolean {
  const relativePath = relative(folder, path);
  return relativePath !== ".." && !relativePath.startsWith(`..${sep}`) && !isAbsolute(relativePath);
}

/** Returns the path itself or the nearest folder above it that passes the test. */
export function closest(path: string, test: (path: string) => boolean): string | undefined {
  for (let at = path; ; at = dirname(at)) {
    if (test(at)) return at;
    if (at === dirname(at)) return undefined;
  }
}

/** Like `realpath`, for a file that may not exist yet. A dangling link leads to where a write would go. */
export function resolveLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
  const folder = resolveLinks(dirname(path));
  const own = join(folder, basename(path));
  if (!isLink(own)) return own;
  // `join` would remove a `..` as text, which is wrong if it comes after another link.
  const target = readlinkSync(own);
  return resolveLinks(isAbsolute(target) ? target : `${folder}${sep}${target}`);
}

function isLink(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}
