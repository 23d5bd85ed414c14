// A held edit is one that was refused, skipped or warned about. It is kept so that the model can apply it by sending
// `@again`, without writing it once more. Journals store these schemas, so fields may be added but never changed.
import * as z from "zod";

const common = {
  /** The checksum of the latest version of the file that the model had seen when it wrote this. */
  version: z.number().optional(),
  /** The model has been warned about this part, so `@again` applies it without the checks. */
  doubted: z.literal(true).optional(),
};

/** One hunk, one replacement, or the whole text of a `write`. */
const editPart = z.union([
  z.object({ header: z.string(), lines: z.array(z.string()), ...common }),
  z.object({ old: z.string(), new: z.string(), ...common }),
  z.object({ content: z.string(), ...common }),
]);

export const heldEditSchema = z.object({
  /** Absolute, with links resolved. */
  path: z.string(),
  /** Empty once the edit has been applied or given up. */
  parts: z.array(editPart),
  /** The path looked wrong, so `@again` may apply the parts to another file. */
  isMisplaced: z.boolean().optional(),
});

export type EditPart = z.infer<typeof editPart>;
export type AnchoredPart = Extract<EditPart, { header: string }>;
export type HeldEdit = z.infer<typeof heldEditSchema>;
