import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { showingMove } from "../edits/shown.ts";
import { labelIn } from "./confine.ts";
import type { Tool } from "./tool.ts";

const parameters = z.strictObject({ path: z.string(), to: z.string() });

export const moveTool: Tool<typeof parameters> = {
  name: "move",
  description: "Move or rename a file.",
  parameters,
  effect: "edit",
  async run(input, context) {
    const from = await context.admit(input.path);
    const to = await context.admit(input.to);
    if (from.isLink) throw new Error(`${input.path} is a link to ${from.label}. Only files can be moved.`);
    // Where case is ignored, a new spelling leads to the file under its old one.
    const path = to.path === from.path && !to.isLink ? join(dirname(to.path), basename(to.written)) : to.path;
    await context.workspace.move(from.path, path, context);
    const text = `Moved ${from.label} to ${labelIn(context.workspace.folders, path)}`;
    return { text, shown: [showingMove(from.path, path)] };
  },
};
