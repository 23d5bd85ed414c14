// The file that a model most likely meant by a path that does not exist.
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, parse, sep } from "node:path";
import { listed } from "../../base/wording.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { labelIn, locate, rootsOf } from "../../workspace/paths.ts";
import { listFiles } from "./search-scope.ts";
import type { ToolContext, ToolResult } from "../tool.ts";

const MAX_OFFERED = 3;
const MAX_FILES_COMPARED = 200_000;

/** Adds the real name to a failure, if the call's path does not exist but resembles one that does. */
export async function withSuggestedName(
  result: ToolResult,
  given: unknown,
  context: ToolContext,
): Promise<ToolResult> {
  // A doubt about a new file says all that there is to say.
  if (!result.failed || typeof given !== "string" || result.held?.parts[0]?.doubted) return result;
  const near = await nearNames(given, context).catch(() => []);
  const isMadeUp = isAbsolute(given) && !existsSync(dirname(given));
  const fallback = isMadeUp ? " That folder does not exist. Give a path relative to the workspace." : "";
  return {
    ...result,
    text: result.text + (near.length > 0 ? ` Did you mean ${listed(near, MAX_OFFERED)}?` : fallback),
  };
}

async function nearNames(given: string, context: ToolContext): Promise<string[]> {
  const { folders } = context.workspace;
  const { path } = locate(folders, given);
  if (existsSync(path) || context.outputs.placeOf(given)) return [];
  const twin = await lookAlikeOf(path);
  const paths = twin && context.mayShow(twin) ? [twin] : await namesakesOf(path, context);
  return paths.map((each) => labelIn(folders, each));
}

/** A doubt about creating this file, if the model more likely means one that exists. */
export async function doubtNewName(
  { path, label }: ResolvedPath,
  context: ToolContext,
): Promise<string | undefined> {
  if (existsSync(path)) return undefined;
  const { workspace, snapshots, mayShow } = context;
  const isSameButForFolders = (other: string) => {
    const otherLabel = labelIn(workspace.folders, other);
    return otherLabel.endsWith(sep + label) || label.endsWith(sep + otherLabel);
  };
  const known = snapshots.paths().filter((other) => basename(other) === basename(path) && existsSync(other));
  const twin = (await lookAlikeOf(path)) ?? known.find(isSameButForFolders);
  if (!twin || !mayShow(twin)) return undefined;
  return `${label} would be a new file, but there is already ${labelIn(workspace.folders, twin)}. If you mean that one, use that path.`;
}

/** The existing path that differs only in what is easily mistyped or cannot be seen. */
async function lookAlikeOf(path: string): Promise<string | undefined> {
  if (existsSync(path)) return path;
  const folder = await lookAlikeOf(dirname(path));
  const names = folder ? await readdir(folder).catch(() => []) : [];
  const wanted = folded(basename(path));
  const name = names.find((each) => each === basename(path)) ?? names.find((each) => folded(each) === wanted);
  return folder && name && join(folder, name);
}

/** The project's files with that name in other folders or, failing that, with another ending. The closest come first. */
async function namesakesOf(path: string, context: ToolContext): Promise<string[]> {
  const roots = rootsOf(context.workspace.folders).map((root) => root.path);
  const files = (
    await Promise.all(roots.map((start) => listFiles({ start }, MAX_FILES_COMPARED, context)))
  ).flat();
  const wanted = folded(basename(path));
  const stem = parse(wanted).name;
  const candidates = files
    .filter((file) => parse(folded(basename(file))).name === stem)
    .filter(context.mayShow);
  const same = candidates.filter((file) => folded(basename(file)) === wanted);
  const steps = new Set(path.split(sep));
  const closeness = (file: string) =>
    file.split(sep).reduce((sum, step) => sum + (steps.has(step) ? 2 : -1), 0);
  return (same.length > 0 ? same : candidates).sort(
    (a, b) => closeness(b) - closeness(a) || a.localeCompare(b),
  );
}

/** Without case, accents, kinds of space, dash and quote, or the brackets and quotes that a model puts around a name. */
function folded(name: string): string {
  return name
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\p{Cf}\p{Pi}\p{Pf}'"`<>]/gu, "")
    .replace(/\p{Pd}/gu, "-")
    .trim()
    .toLowerCase();
}
