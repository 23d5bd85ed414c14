import type { Span } from "./lines.ts";

/** An edit cannot be applied. The message tells the model why. */
export class EditRefusal extends Error {
  /** The lines to list with the message, so that the model can correct the edit without another read. */
  readonly linesToShow: readonly Span[];
  /** Whether the file's beginning is shown too, to a model that has seen none of it. */
  readonly showsFileIfUnread: boolean;

  constructor(message: string, show: readonly Span[] = [], showsFileIfUnread = true) {
    super(message);
    this.linesToShow = show;
    this.showsFileIfUnread = showsFileIfUnread;
  }
}

/** The file already has the edit. Unlike other refusals, this one lets the later calls of the reply run. */
export class AlreadyApplied extends EditRefusal {
  static at(edit: string, place: Span): AlreadyApplied {
    return new AlreadyApplied(`${edit} is already made. Do not send it again.`, [place]);
  }
}

/** The first sentence of a refused edit's result. The edit statistics recognize refusals in old journals by it. */
export const REFUSAL_PREFIX = "Nothing was changed.";
