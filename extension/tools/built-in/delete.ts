import * as z from "zod";
import { isFolder } from "../../workspace/disk.ts";
import { emptyFolder, listAndAuthorize } from "../files/folders.ts";
import { defineTool, type ToolContext } from "../tool.ts";

export const deleteTool = defineTool({
  name: "delete",
  description: "Delete a text file or a folder.",
  validator: z.strictObject({ path: z.string() }),
  effect: "edit",
  async run({ path }, context) {
    const resolved = await context.authorizePath(path);
    if (resolved.isLink) throw new Error(`${path} is a link to ${resolved.label}. Links cannot be deleted.`);
    if (!(await isFolder(resolved.path))) {
      await deleteFile(resolved.path, context);
      return { text: `Deleted ${resolved.label}` };
    }
    const contents = await listAndAuthorize(resolved, context);
    const left = await emptyFolder(contents, (file) => deleteFile(file, context), context);
    if (left) return { text: `Deleted only a part of ${resolved.label}. ${left}`, failed: true };
    return { text: `Deleted ${resolved.label} (${contents.files.length} files)` };
  },
});

async function deleteFile(path: string, context: ToolContext): Promise<void> {
  const { workspace, seenFiles, previousVersions } = context;
  // A later `@copy` may refer to lines of the deleted file, if the model has seen it.
  const known = seenFiles.versionOf(path) === undefined ? undefined : await workspace.read(path);
  await workspace.delete(path, context);
  if (known) previousVersions.add(path, known.text);
}
