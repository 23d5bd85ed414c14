import * as z from "zod";
import type { Tool } from "./tool.ts";

const parameters = z.strictObject({ path: z.string() });

export const deleteTool: Tool<typeof parameters> = {
  name: "delete",
  description: "Delete a text file.",
  parameters,
  effect: "edit",
  async run({ path }, context) {
    const place = await context.admit(path);
    if (place.isLink) throw new Error(`${path} is a link to ${place.label}. Only files can be deleted.`);
    await context.workspace.delete(place.path, context);
    return { text: `Deleted ${place.label}` };
  },
};
