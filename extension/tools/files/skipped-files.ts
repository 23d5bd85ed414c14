// Where `find` or `search` did not look. A model that is told of no match believes that there is none.
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { isFolder } from "../../workspace/disk.ts";
import { listed } from "../../base/wording.ts";
import { contains, labelIn, resolveLinks } from "../../workspace/paths.ts";
import type { Criteria, Scope } from "./search-scope.ts";
import { filesUnder, listFiles } from "./search-scope.ts";
import type { ToolContext } from "../tool.ts";

const MAX_NAMED = 5;
const MAX_COUNTED = 200;
/** Ignored folders can be huge, and a search that finds nothing must still be quick. */
const PATIENCE_MS = 1000;
/** With this, ripgrep lists the files that have a line which is not valid UTF-8. */
const NOT_UTF8 = ["--files-with-matches", "--invert-match", "--regexp=^.*$"];

/** Remarks for a call that found nothing. With `needsUtf8`, its query cannot match text in a legacy encoding. */
export async function passedOver(
  scopes: readonly Scope[],
  criteria: Criteria,
  context: ToolContext,
  needsUtf8 = false,
): Promise<string[]> {
  const signal = AbortSignal.any([context.signal, AbortSignal.timeout(PATIENCE_MS)]);
  const folders = (
    await Promise.all(scopes.map(async (scope) => ((await isFolder(scope.start)) ? scope : [])))
  ).flat();
  const inEach = async (look: (scope: Scope) => Promise<string[]>) => {
    const paths = await Promise.all(folders.map(look)).catch(() => undefined);
    return paths?.flat().sort();
  };
  const [ignored, undecoded, unvisited = []] = await Promise.all([
    inEach((scope) => filesUnder(scope, [...criteria, "--no-ignore"], MAX_COUNTED, { ...context, signal })),
    needsUtf8 ? inEach((scope) => listFiles(scope, MAX_COUNTED, { ...context, signal }, NOT_UTF8)) : [],
    inEach((scope) => unvisitedIn(scope, signal, context)),
  ]);
  context.signal.throwIfAborted();

  const remark = (paths: readonly string[] | undefined, text: string) => {
    const labels = (paths ?? []).map((path) => labelIn(context.workspace.folders, path));
    return labels.length > 0 ? [`[${text}: ${listed(labels, MAX_NAMED)}]`] : [];
  };
  // Whether a protected file matches is never told: that would give a secret away, a letter at a time.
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

/** The protected files in a folder, and the links that lead out of it, for as long as there is time. */
async function unvisitedIn(
  { start, fits }: Scope,
  signal: AbortSignal,
  { mayShow }: ToolContext,
): Promise<string[]> {
  const found: string[] = [];
  const folders = [start];
  for (const folder of folders) {
    if (signal.aborted || found.length > MAX_COUNTED) break;
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !isTooling(path)) folders.push(path);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : undefined;
      if (target && (target.isDirectory() || (fits?.(path) ?? true)) && !contains(start, resolveLinks(path)))
        found.push(path);
      else if (entry.isFile() && (fits?.(path) ?? true) && !mayShow(path)) found.push(path);
    }
  }
  return found;
}

/** Tools fill these with links and files, none of which the user made. */
function isTooling(folder: string): boolean {
  return /^(\.git|node_modules|\.?venv)$/.test(basename(folder));
}
