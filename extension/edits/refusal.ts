import type { Span } from "./lines.ts";

/** Why an edit cannot be made, in words for the model, and the lines that it needs in order to try again. */
export class Refusal extends Error {
  readonly show: readonly Span[];
  /** Whether the file's beginning is shown too, to a model that has seen none of it. */
  readonly showsFileIfUnread: boolean;

  constructor(message: string, show: readonly Span[] = [], showsFileIfUnread = true) {
    super(message);
    this.show = show;
    this.showsFileIfUnread = showsFileIfUnread;
  }
}

/** The file is as the edit wants it, so nothing that depends on the edit has to wait. */
export class AlreadyMade extends Refusal {
  static naming(edit: string, place: Span): AlreadyMade {
    return new AlreadyMade(`${edit} is already made. Do not send it again.`, [place]);
  }
}

/** Begins what the model is told of a refusal. The statistics know old refusals by it too. */
export const REFUSED = "Nothing was changed.";
