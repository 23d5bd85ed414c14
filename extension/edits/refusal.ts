import type { Span } from "./lines.ts";

/** Why an edit cannot be made, in words for the model, and the lines that it needs in order to try again. */
export class Refusal extends Error {
  readonly show: readonly Span[];

  constructor(message: string, show: readonly Span[] = []) {
    super(message);
    this.show = show;
  }
}

/** Begins what the model is told of a refusal. The statistics know old refusals by it too. */
export const REFUSED = "Nothing was changed.";
