import * as z from "zod";
import { AGAIN, isAgain } from "../../edits/headers.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { locate } from "../../workspace/paths.ts";
import { checkPartialEdit, isBeingWritten, UNFINISHED } from "../editing/partial-edit.ts";
import type { EditRequest } from "../editing/apply-edit.ts";
import { holdEdit, reviseFile } from "../editing/apply-edit.ts";
import type { Tool } from "../tool.ts";

const parameters = z.strictObject({ path: z.string(), content: z.string() });

export function writeTool(mode: EditMode): Tool<typeof parameters> {
  const requestFor = (place: ResolvedPath, content: string): EditRequest => {
    const again = isAgain(content);
    return { place, mode, again, parts: again ? [] : [{ content }] };
  };
  return {
    name: "write",
    description: "Create a file, or replace one that you have read in full.",
    parameters,
    effect: "edit",
    run: async ({ path, content }, context) =>
      reviseFile(requestFor(await context.authorizePath(path), content), context),
    hold: ({ path, content }, context) =>
      holdEdit(requestFor(locate(context.workspace.folders, path), content), context),
    async checkPartial(soFar, context) {
      const { path, content = "" } = soFar;
      if (path === undefined || AGAIN.startsWith(content.trim()) || !isBeingWritten("content", soFar))
        return undefined;
      return checkPartialEdit(
        path,
        async () => requestFor(await context.authorizePath(path), UNFINISHED),
        context,
      );
    },
  };
}
