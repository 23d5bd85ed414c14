import { stripVTControlCharacters } from "node:util";

/** Keeps the beginning and the end of a text of any length, in bounded memory. */
export class HeadAndTail {
  readonly #headLimit: number;
  readonly #tailLimit: number;
  #head = "";
  #tail = "";
  #length = 0;

  constructor(headLimit: number, tailLimit: number) {
    this.#headLimit = headLimit;
    this.#tailLimit = tailLimit;
  }

  get isWhole(): boolean {
    return this.#length <= this.#headLimit + this.#tailLimit;
  }

  add(text: string): void {
    const room = this.#headLimit - this.#head.length;
    this.#length += text.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    // Cutting copies the tail, so it waits until that is worth it.
    if (this.#tail.length > 2 * this.#tailLimit) this.#tail = this.#tail.slice(-this.#tailLimit);
  }

  /** Returns both parts, cut at line ends if possible. A note between them says what is left out, plus `advice`. */
  text(advice = ""): string {
    if (this.isWhole) return stripTerminalCodes(this.#head + this.#tail);
    const tail = this.#tail.slice(-this.#tailLimit);
    const [headEnd, tailStart] = [this.#head.lastIndexOf("\n"), tail.indexOf("\n") + 1];
    const first = headEnd > this.#headLimit / 2 ? this.#head.slice(0, headEnd) : this.#head;
    const last = tailStart < this.#tailLimit / 2 ? tail.slice(tailStart) : tail;
    const gap = `[${this.#length - first.length - last.length} characters left out${advice}]`;
    return [stripTerminalCodes(first), gap, stripTerminalCodes(last)].filter(Boolean).join("\n");
  }
}

/** Returns the plain text that a terminal would end up showing: no colours, and only the last state of a progress line. */
export function stripTerminalCodes(text: string): string {
  const lines = stripVTControlCharacters(text).split("\n");
  const shown = lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
  // Encoding and decoding replaces half a surrogate pair, which cutting may have left.
  return Buffer.from(shown.replace(/[^\P{Cc}\n\t]/gu, "")).toString();
}
