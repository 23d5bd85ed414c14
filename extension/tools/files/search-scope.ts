// Which files `find` and `search` look at: those of the project, as git counts them, that fit the call's glob.
import { existsSync } from "node:fs";
import { basename, isAbsolute, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { isFolder } from "../../workspace/disk.ts";
import { Repository } from "../../workspace/git.ts";
import { contains, locate, rootsOf } from "../../workspace/paths.ts";
import { meansEverywhere } from "../built-in/list.ts";
import { ripgrep } from "../../workspace/ripgrep.ts";
import type { ToolContext } from "../tool.ts";

/** A file or folder to look in. */
export interface Scope {
  readonly start: string;
  readonly fits?: (path: string) => boolean;
  /** Globs of which every fitting file's name matches one. They let ripgrep pass over the rest unread. */
  readonly names?: readonly string[];
}

/** ripgrep's arguments, for listing only the files that hold something. */
export type Criteria = readonly string[];

const MOST_ARGUMENTS = 500;

/** The places that a call's `path` and `glob` stand for. It may ask the user. */
export async function searchScopes(
  path: string,
  glob: string | undefined,
  context: ToolContext,
): Promise<Scope[]> {
  const { folders } = context.workspace;
  const places =
    meansEverywhere(path) && folders.length > 1 ? rootsOf(folders) : [await context.authorizePath(path)];
  const starts = places.map((place) => place.path);
  if (!starts.every(existsSync)) throw new Error(`${path} does not exist.`);
  const pattern = glob
    ?.trim()
    .replace(/^(!?)(\.\/)+/, "$1")
    .replace(/\/$/, "/**");
  if (!pattern) return starts.map((start) => ({ start }));
  return starts.map((start) => scopeWithGlob(start, pattern, context));
}

/** In no order. Ignored files are left out, unless git tracks them or `scope` is inside them. */
export async function listFiles(
  scope: Scope,
  limit: number,
  context: ToolContext,
  criteria: Criteria = ["--files"],
) {
  const { start } = scope;
  if (!(await isFolder(start))) return [start];
  const repository = Repository.holding(start);
  // In a repository, the ignore files above it do not count. Outside one, none above the workspace do.
  const ignoreFile = join(rootOf(start, context), ".gitignore");
  const own = existsSync(ignoreFile) ? [`--ignore-file=${ignoreFile}`] : [];
  const ignoring = repository ? [] : ["--no-require-git", "--no-ignore-parent", ...own];
  const [walked, tracked = []] = await Promise.all([
    filesUnder(scope, [...criteria, ...ignoring], limit, context),
    repository?.trackedButIgnored(start),
  ]);

  const named = tracked.filter((path) => scope.fits?.(path) ?? true);
  for (let from = 0; from < named.length && walked.length < limit; from += MOST_ARGUMENTS)
    walked.push(
      ...(await filesUnder(scope, criteria, limit, context, named.slice(from, from + MOST_ARGUMENTS))),
    );
  return [...new Set(walked)];
}

/** One run of ripgrep, over the scope or over `places` within it. */
export async function filesUnder(
  { start, fits, names = [] }: Scope,
  args: readonly string[],
  limit: number,
  context: ToolContext,
  places: readonly string[] = [start],
): Promise<string[]> {
  const cwd = rootOf(start, context);
  // Unlike --glob, a file type does not bring ignored files back.
  const types = names.flatMap((name) => [`--type-add=wanted:${name}`, "--type=wanted"]);
  const run = {
    args: [
      ...args,
      ...types,
      "--hidden",
      "--glob=!.git",
      "--null",
      "--",
      ...places.map((each) => relative(cwd, each) || "."),
    ],
    cwd,
    separator: "\0",
    keeps: fits && ((name: string) => fits(join(cwd, name))),
    limit,
  };
  return (await ripgrep(context.ripgrep, run, context.signal)).map((name) => join(cwd, name));
}

/** A glob with no slash is for names. One with a slash starts at the workspace's folder, or at the call's path. */
function scopeWithGlob(start: string, pattern: string, context: ToolContext): Scope {
  const { folders } = context.workspace;
  const isNegated = pattern.startsWith("!");
  const glob = pattern.slice(Number(isNegated));
  // Brackets and parentheses are glob syntax, but also the names of routes, as in `app/(shop)/[id].tsx`.
  const matches = picomatch([glob, glob.replace(/[[\]()]/g, "\\$&")], { dot: true, nonegate: true });
  const root = rootOf(start, context);
  const bases = [start, root, ...(folders.length > 1 ? [resolve(root, "..")] : [])];
  const isMatch = (path: string) => {
    if (isAbsolute(glob)) return matches(path);
    return glob.includes("/") ? bases.some((base) => matches(relative(base, path))) : matches(basename(path));
  };
  const fits = (path: string) => isMatch(path) !== isNegated;
  if (isNegated) return { start, fits };

  const name = glob.slice(glob.lastIndexOf("/") + 1);
  const names = /^[\w.*?-]*(\{[\w.,-]+\})?$/.test(name) && !name.includes("**") ? [name] : [];
  // To name a folder, as `node_modules/**` does, is to ask for it even if it is ignored.
  const { base, isGlob } = picomatch.scan(glob);
  const named = (glob.includes("/") ? bases : [])
    .map((each) => resolve(each, isGlob ? base : join(glob, "..")))
    .filter(
      (folder) => existsSync(folder) && contains(start, folder) && locate(folders, folder).path === folder,
    );
  return { start: new Set(named).size === 1 ? (named[0] ?? start) : start, fits, names };
}

/** The workspace's folder that holds `start`, or else `start` itself. */
function rootOf(start: string, { workspace }: ToolContext): string {
  return rootsOf(workspace.folders).find(({ path }) => contains(path, start))?.path ?? start;
}
