import { basename } from "node:path";
import type { EditMode } from "../../edits/modes.ts";

/** How the agent works with a model, where the user has not chosen. */
export interface Profile {
  readonly editMode: EditMode;
  /** It is too weak to plan several steps, so it gets fewer tools and is handed the files that a prompt names. */
  readonly isSmallModel: boolean;
}

/** In billions of parameters. Every model that the catalogue offers is larger. */
const LARGEST_SMALL_MODEL = 2;
/** As the GGUF naming convention gives it, in `SmolLM2-1.7B-Instruct` or `qwen3:0.6b`. `A3B` and `8x7B` are not the size. */
const SIZE = /(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])/i;

/** By the path of a model's file, or by its name on a server. */
export function profileOf(model: string): Profile {
  const [, count, unit] = SIZE.exec(basename(model)) ?? [];
  const billions = Number(count) / (unit?.toLowerCase() === "m" ? 1000 : 1);
  // `Instruct-1M` gives the length of the context, and no model that can chat is that small.
  const isSmallModel = billions > 0.1 && billions <= LARGEST_SMALL_MODEL;
  return { editMode: isSmallModel ? "replace" : "tag", isSmallModel };
}
