import * as z from "zod";
import type { EditMode } from "../../edits/modes.ts";
import { DEFAULT_LINES, showPage } from "./read.ts";
import { openFile } from "../files/open-file.ts";
import type { Tool } from "../tool.ts";

const parameters = z.strictObject({ count: z.int().min(1).optional() });

export function moreTool(mode: EditMode): Tool<typeof parameters> {
  return {
    name: "more",
    description: "Continue the last read.",
    parameters,
    effect: "read",
    async run({ count = DEFAULT_LINES }, context) {
      const { snapshots } = context;
      if (!snapshots.bookmark) throw new Error("There is no read to continue. Use read.");
      const { path, view, next, raw } = snapshots.bookmark;
      const source = await openFile(context, await context.authorizePath(path));
      // Edits since the read may have moved the place where it stopped.
      const moved = source.memory.follow(view, { start: next, end: next + 1 });
      return showPage(source, { start: moved?.start ?? next, count, whole: false, raw }, mode);
    },
  };
}
