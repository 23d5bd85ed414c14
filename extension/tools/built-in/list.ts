import { readdir } from "node:fs/promises";
import * as z from "zod";
import { hasCode } from "../../base/errors.ts";
import { type ResolvedPath, rootsOf } from "../../workspace/paths.ts";
import { isWholeWorkspace } from "../files/search-scope.ts";
import { defineTool } from "../tool.ts";

const MAX_ENTRIES = 300;

export const listTool = defineTool({
  name: "list",
  description: "List a folder.",
  validator: z.strictObject({ path: z.string().optional() }),
  effect: "read",
  async run({ path = "." }, { workspace: { folders }, authorizePath }) {
    const names =
      folders.length > 1 && isWholeWorkspace(path)
        ? rootsOf(folders).map(({ name }) => `${name}/`)
        : await namesIn(await authorizePath(path));
    const rows = names.slice(0, MAX_ENTRIES);
    if (names.length > rows.length) rows.push(`[${names.length - rows.length} more]`);
    return { text: rows.join("\n") || "[empty folder]" };
  },
});

async function namesIn({ path, label }: ResolvedPath): Promise<string[]> {
  try {
    const entries = await readdir(path, { withFileTypes: true });
    const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
    return [...names.filter((name) => name.endsWith("/")), ...names.filter((name) => !name.endsWith("/"))];
  } catch (cause) {
    if (hasCode(cause, "ENOENT")) throw new Error(`${label} does not exist.`, { cause });
    if (hasCode(cause, "ENOTDIR")) throw new Error(`${label} is a file. Use read.`, { cause });
    throw cause;
  }
}
