// Tells the model which files `find` or `search` skipped, so that it does not take an empty result for proof.
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { listed } from "../../base/wording.ts";
import { isFolder } from "../../workspace/disk.ts";
import { contains, labelIn, resolveLinks } from "../../workspace/paths.ts";
import type { ToolContext } from "../tool.ts";
import { listFiles, ripgrepFiles, type SearchScope } from "./search-scope.ts";

const MAX_NAMED = 5;
const MAX_COUNTED = 200;
/** Ignored folders can be huge, and a search that finds nothing must still be quick. */
const TIMEOUT_MS = 1000;
/** With this, ripgrep lists the files that have a line which is not valid UTF-8. */
const NOT_UTF8 = ["--files-with-matches", "--invert-match", "--regexp=^.*$"];

/** Returns remarks for a call that found nothing. `needsUtf8` says that its query cannot match in other encodings. */
export async function describeSkippedFiles(
  scopes: readonly SearchScope[],
  criteria: readonly string[],
  context: ToolContext,
  needsUtf8 = false,
): Promise<string[]> {
  const signal = AbortSignal.any([context.signal, AbortSignal.timeout(TIMEOUT_MS)]);
  const folders = (
    await Promise.all(scopes.map(async (scope) => ((await isFolder(scope.start)) ? scope : [])))
  ).flat();
  const inEach = async (list: (scope: SearchScope) => Promise<string[]>) => {
    const paths = await Promise.all(folders.map(list)).catch(() => undefined);
    return paths?.flat().sort();
  };
  const [ignored, undecoded, unvisited = []] = await Promise.all([
    inEach((scope) => ripgrepFiles(scope, [...criteria, "--no-ignore"], MAX_COUNTED, { ...context, signal })),
    needsUtf8 ? inEach((scope) => listFiles(scope, MAX_COUNTED, { ...context, signal }, NOT_UTF8)) : [],
    inEach((scope) => findProtectedAndLinks(scope, signal, context)),
  ]);
  context.signal.throwIfAborted();

  const remark = (paths: readonly string[] | undefined, text: string) => {
    const labels = (paths ?? []).map((path) => labelIn(context.workspace.folders, path));
    return labels.length > 0 ? [`[${text}: ${listed(labels, MAX_NAMED)}]`] : [];
  };
  // The model is never told whether a protected file matches: repeated searches could then spell out a secret.
  const shown = (paths: string[] | undefined) => paths?.filter(context.mayShow);
  return [
    ...(ignored
      ? remark(shown(ignored), "ignored or binary files match; give one, or its folder, as path")
      : ["[ignored files were passed over]"]),
    ...remark(shown(undecoded), "not in UTF-8, so only ASCII can be found in"),
    ...remark(unvisited.filter(context.mayShow), "links were not followed; give one as path"),
    ...(unvisited.every(context.mayShow)
      ? []
      : ["[files that hold secrets or are excluded were passed over]"]),
  ];
}

/** Finds the protected files in a folder, and the links that lead out of it, until `signal` aborts. */
async function findProtectedAndLinks(
  { start, accepts }: SearchScope,
  signal: AbortSignal,
  { mayShow }: ToolContext,
): Promise<string[]> {
  const found: string[] = [];
  const folders = [start];
  for (const folder of folders) {
    if (signal.aborted || found.length > MAX_COUNTED) break;
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !isGenerated(path)) folders.push(path);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : undefined;
      if (
        target &&
        (target.isDirectory() || (accepts?.(path) ?? true)) &&
        !contains(start, resolveLinks(path))
      )
        found.push(path);
      else if (entry.isFile() && (accepts?.(path) ?? true) && !mayShow(path)) found.push(path);
    }
  }
  return found;
}

/** Git and package managers fill these folders with links and files that are not worth reporting. */
function isGenerated(folder: string): boolean {
  return /^(\.git|node_modules|\.?venv)$/.test(basename(folder));
}
