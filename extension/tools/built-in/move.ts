import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import * as z from "zod";
import type { Shown } from "../../edits/shown.ts";
import { showingMove } from "../../edits/shown.ts";
import { isFolder } from "../../workspace/disk.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { contains, labelIn } from "../../workspace/paths.ts";
import { contentsOf, emptyFolder } from "../files/folders.ts";
import type { Tool, ToolContext, ToolResult } from "../tool.ts";

const parameters = z.strictObject({ path: z.string(), to: z.string() });

export const moveTool: Tool<typeof parameters> = {
  name: "move",
  description: "Move or rename a file or a folder.",
  parameters,
  effect: "edit",
  async run(input, context) {
    const from = await context.authorizePath(input.path);
    let to = await context.authorizePath(input.to);
    if (from.isLink) throw new Error(`${input.path} is a link to ${from.label}. Links cannot be moved.`);
    if (await isFolder(from.path)) return moveFolder(from, to, context);

    if (input.to.endsWith("/") || (await isFolder(to.path)))
      to = await context.authorizePath(join(to.path, basename(from.path)));
    // Where case is ignored, a new spelling leads to the file under its old one.
    const path = to.path === from.path && !to.isLink ? join(dirname(to.path), basename(to.written)) : to.path;
    await context.workspace.move(from.path, path, context);
    const text = `Moved ${from.label} to ${labelIn(context.workspace.folders, path)}`;
    return { text, shown: [showingMove(from.path, path)] };
  },
};

async function moveFolder(from: ResolvedPath, to: ResolvedPath, context: ToolContext): Promise<ToolResult> {
  if (contains(from.path, to.path)) throw new Error(`${from.label} cannot be moved into itself.`);
  if (existsSync(to.path))
    throw new Error(
      `${to.label} already exists. Give the folder's whole new path, such as ${join(to.label, basename(from.path))}.`,
    );
  const destination = (path: string) => join(to.path, relative(from.path, path));
  const contents = await contentsOf(from, context);
  for (const file of contents.files) await context.authorizePath(destination(file));

  const shown: Shown[] = [];
  const moveFile = async (file: string) => {
    await context.workspace.move(file, destination(file), context);
    if (context.snapshots.paths().includes(file)) shown.push(showingMove(file, destination(file)));
  };
  const left = await emptyFolder(contents, moveFile, context);
  if (left)
    return { text: `Moved only a part of ${from.label} to ${to.label}. ${left}`, shown, failed: true };
  // No file has brought the empty ones along.
  for (const folder of contents.folders) await mkdir(destination(folder), { recursive: true });
  return { text: `Moved ${from.label} to ${to.label} (${contents.files.length} files)`, shown };
}
