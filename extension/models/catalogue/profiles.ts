import { basename } from "node:path";
import type { EditMode } from "../../edits/modes.ts";

/** The agent's defaults for a model, which the user's settings override. */
export interface ModelProfile {
  readonly editMode: EditMode;
  /** A small model cannot plan several steps, so it gets fewer tools and is handed the files that a prompt names. */
  readonly isSmallModel: boolean;
}

/** In billions of parameters. Every model that the catalogue offers is larger. */
const LARGEST_SMALL_MODEL = 2;
/** Matches the size in a name such as `SmolLM2-1.7B-Instruct` or `qwen3:0.6b`, but not `A3B` or `8x7B`. */
const SIZE = /(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])/i;

/** Chooses the profile from the path of a model's file, or from its name on a server. */
export function profileOf(model: string): ModelProfile {
  const [, count, unit] = SIZE.exec(basename(model)) ?? [];
  const billions = Number(count) / (unit?.toLowerCase() === "m" ? 1000 : 1);
  // `Instruct-1M` gives the length of the context, and no model that can chat is that small.
  const isSmallModel = billions > 0.1 && billions <= LARGEST_SMALL_MODEL;
  return { editMode: isSmallModel ? "replace" : "tag", isSmallModel };
}
