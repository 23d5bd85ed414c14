import * as z from "zod";
import { AGAIN, isAgain } from "../../edits/headers.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { editingMethods, type EditRequest } from "../editing/apply-edit.ts";
import { checkPartialEdit, isBeingWritten, UNFINISHED } from "../editing/partial-edit.ts";
import { defineTool, type Tool } from "../tool.ts";

export function writeTool(mode: EditMode): Tool {
  const requestFor = (resolved: ResolvedPath, { content }: { content: string }): EditRequest => {
    const again = isAgain(content);
    return { resolved, mode, again, parts: again ? [] : [{ content }] };
  };
  return defineTool({
    name: "write",
    description: "Create a file, or replace one that you have read in full.",
    validator: z.strictObject({ path: z.string(), content: z.string() }),
    ...editingMethods<{ path: string; content: string }>(requestFor),
    async validatePartial(soFar, context) {
      const { path, content = "" } = soFar;
      if (path === undefined || AGAIN.startsWith(content.trim()) || !isBeingWritten("content", soFar))
        return undefined;
      return checkPartialEdit(
        path,
        async () => requestFor(await context.authorizePath(path), { content: UNFINISHED }),
        context,
      );
    },
  });
}
