// An edit that was not made, kept so that `@again` can make it. Journals store it: add to it, but change nothing.
import * as z from "zod";

const common = {
  /** The checksum of the latest version of the file that the model had seen when it wrote this. */
  version: z.number().optional(),
  /** The model has heard the doubt about it. */
  doubted: z.literal(true).optional(),
};

/** One hunk, one replacement, or the whole text of a `write`. */
const editPart = z.union([
  z.object({ header: z.string(), lines: z.array(z.string()), ...common }),
  z.object({ old: z.string(), new: z.string(), ...common }),
  z.object({ content: z.string(), ...common }),
]);

export const heldEdit = z.object({
  /** Absolute, with links resolved. */
  path: z.string(),
  /** None once the edit has been made or given up. */
  parts: z.array(editPart),
  /** The path looked wrong, so `@again` may come with another. */
  isMisplaced: z.boolean().optional(),
});

export type EditPart = z.infer<typeof editPart>;
export type AnchoredPart = Extract<EditPart, { header: string }>;
export type HeldEdit = z.infer<typeof heldEdit>;
