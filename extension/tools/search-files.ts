import { stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { contains, rootsOf } from "./confine.ts";
import { meansEverywhere } from "./list.ts";
import { ripgrep } from "./ripgrep.ts";
import type { ToolContext } from "./tool.ts";

export const MAX_FILES = 1000;

export interface Scope {
  readonly path: string;
  readonly glob?: string;
  /** ripgrep's arguments for the query. */
  readonly pattern: readonly string[];
}

/** The files that may hold a match, in order: those that do on disk, and those with unsaved changes. */
export async function candidateFiles(scope: Scope, context: ToolContext): Promise<string[]> {
  const { folders } = context.workspace;
  const starts =
    meansEverywhere(scope.path) && folders.length > 1 ? rootsOf(folders) : [await context.admit(scope.path)];
  const found = await Promise.all(starts.map(({ path }) => candidatesUnder(path, scope, context)));
  // Nothing is said of the files left out: even their number would give a secret away, a letter at a time.
  return [...new Set(found.flat())].filter(context.mayShow).sort();
}

async function candidatesUnder(start: string, scope: Scope, context: ToolContext): Promise<string[]> {
  const kind = await stat(start).catch(() => undefined);
  if (!kind) throw new Error(`${scope.path} does not exist.`);
  if (!kind.isDirectory()) return [start];

  // A glob such as `src/*.ts` is relative to the workspace's folder, wherever the search starts.
  const cwd = rootsOf(context.workspace.folders).find(({ path }) => contains(path, start))?.path ?? start;
  const filters = [
    "--hidden",
    "--no-require-git",
    ...(scope.glob ? ["--glob", scope.glob] : []),
    "--glob",
    "!.git",
  ];
  const files = async (args: readonly string[], folders: readonly string[], limit: number) => {
    const places = folders.map((folder) => relative(cwd, folder) || ".");
    const run = { args: [...args, ...filters, "--null", "--", ...places], cwd, separator: "\0", limit };
    return (await ripgrep(context.ripgrep, run, context.signal)).map((name) => join(cwd, name));
  };

  const unsaved = (await context.workspace.unsaved()).filter((path) => contains(start, path));
  const encoding = context.workspace.legacyEncodingIn?.(cwd) ?? "auto";
  const [matching, passingFilters] = await Promise.all([
    files(["--files-with-matches", `--encoding=${encoding}`, ...scope.pattern], [start], MAX_FILES),
    unsaved.length > 0
      ? files(["--files", "--max-depth=1"], [...new Set(unsaved.map(dirname))], Infinity)
      : [],
  ]);
  return [...matching, ...passingFilters.filter((path) => unsaved.includes(path))];
}
