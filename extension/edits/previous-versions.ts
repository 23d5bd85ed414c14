const MOST_TEXTS = 32;
const MOST_CHARACTERS = 8_000_000;

/**
 * Keeps the texts of files from before the model's latest changes, up to a limit. They serve a `@copy` of lines that the
 * model has since deleted, and show whether a replacement that does not match was already made.
 */
export class PreviousVersions {
  /** Newest first. */
  readonly #texts: { path: string; text: string }[] = [];

  add(path: string, text: string): void {
    this.#texts.unshift({ path, text });
    let size = 0;
    const excess = this.#texts.findIndex(
      (each, index) => (size += each.text.length) > MOST_CHARACTERS || index === MOST_TEXTS,
    );
    if (excess >= 0) this.#texts.length = Math.max(1, excess);
  }

  of(path: string): string[] {
    return this.#texts.filter((each) => each.path === path).map(({ text }) => text);
  }
}
