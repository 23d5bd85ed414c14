import * as z from "zod";
import { isFolder } from "../../workspace/disk.ts";
import { contentsOf, emptyFolder } from "../files/folders.ts";
import type { Tool, ToolContext } from "../tool.ts";

const parameters = z.strictObject({ path: z.string() });

export const deleteTool: Tool<typeof parameters> = {
  name: "delete",
  description: "Delete a text file or a folder.",
  parameters,
  effect: "edit",
  async run({ path }, context) {
    const place = await context.authorizePath(path);
    if (place.isLink) throw new Error(`${path} is a link to ${place.label}. Links cannot be deleted.`);
    if (!(await isFolder(place.path))) {
      await deleteFile(place.path, context);
      return { text: `Deleted ${place.label}` };
    }
    const contents = await contentsOf(place, context);
    const left = await emptyFolder(contents, (file) => deleteFile(file, context), context);
    if (left) return { text: `Deleted only a part of ${place.label}. ${left}`, failed: true };
    return { text: `Deleted ${place.label} (${contents.files.length} files)` };
  },
};

async function deleteFile(path: string, context: ToolContext): Promise<void> {
  const { workspace, snapshots, formerTexts } = context;
  const known = snapshots.versionOf(path) === undefined ? undefined : await workspace.read(path);
  await workspace.delete(path, context);
  if (known) formerTexts.add(path, known.text);
}
