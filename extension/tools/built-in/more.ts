import * as z from "zod";
import type { EditMode } from "../../edits/modes.ts";
import { openFile } from "../files/open-file.ts";
import { defineTool, type Tool } from "../tool.ts";
import { DEFAULT_LINES, showPage } from "./read.ts";

export function moreTool(mode: EditMode): Tool {
  return defineTool({
    name: "more",
    description: "Continue the last read.",
    validator: z.strictObject({ count: z.int().min(1).optional() }),
    effect: "read",
    async run({ count = DEFAULT_LINES }, context) {
      const { seenFiles } = context;
      if (!seenFiles.lastRead) throw new Error("There is no read to continue. Use read.");
      const { path, view, next, raw } = seenFiles.lastRead;
      const opened = await openFile(context, await context.authorizePath(path));
      // Edits since the read may have moved the line at which it stopped.
      const moved = opened.resolver.follow(view, { start: next, end: next + 1 });
      return showPage(opened, { start: moved?.start ?? next, count, whole: false, raw }, mode);
    },
  });
}
