import * as z from "zod";
import { showingMove } from "../edits/shown.ts";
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
    await context.workspace.move(from.path, to.path, context);
    return { text: `Moved ${from.label} to ${to.label}`, shown: [showingMove(from.path, to.path)] };
  },
};
