import { stripVTControlCharacters } from "node:util";

/** The beginning and the end of a text of any length, in bounded memory. */
export class Ends {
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

  /** Cut at line ends where there are any. `advice` goes into the gap. */
  text(advice = ""): string {
    if (this.isWhole) return asSeen(this.#head + this.#tail);
    const tail = this.#tail.slice(-this.#tailLimit);
    const [headEnd, tailStart] = [this.#head.lastIndexOf("\n"), tail.indexOf("\n") + 1];
    const first = headEnd > this.#headLimit / 2 ? this.#head.slice(0, headEnd) : this.#head;
    const last = tailStart < this.#tailLimit / 2 ? tail.slice(tailStart) : tail;
    const gap = `[${this.#length - first.length - last.length} characters left out${advice}]`;
    return [asSeen(first), gap, asSeen(last)].filter(Boolean).join("\n");
  }
}

/** What a terminal would leave of a text: no colours, and only the last state of a progress line. */
export function asSeen(text: string): string {
  const lines = stripVTControlCharacters(text).split("\n");
  const shown = lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
  // The round trip mends a character that was cut in half.
  return Buffer.from(shown.replace(/[^\P{Cc}\n\t]/gu, "")).toString();
}
