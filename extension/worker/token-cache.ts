import type { Engine } from "../../native/ds4.d.ts";
import type { TextPart } from "../dialects/dialect.ts";

/** Enough for several long sessions that take turns. */
const MOST_CHARACTERS = 16_000_000;

/** An LRU cache in front of the tokenizer, since each request repeats nearly all of the previous one. */
export class TokenCache {
  readonly #engine: Pick<Engine, "tokenize">;
  /** The map's order of insertion is the order of use, with the oldest first. */
  readonly #tokens = new Map<string, Promise<Int32Array>>();
  #characters = 0;

  constructor(engine: Pick<Engine, "tokenize">) {
    this.#engine = engine;
  }

  tokenize(parts: readonly TextPart[]): Promise<Int32Array> {
    const key = parts.map(({ text, trusted }) => `${trusted ? "+" : "-"}${text.length} ${text}`).join("");
    const tokens = this.#tokens.get(key) ?? this.#engine.tokenize(parts);
    if (!this.#tokens.delete(key)) this.#characters += key.length;
    this.#tokens.set(key, tokens);
    for (const oldest of this.#tokens.keys()) {
      if (this.#characters <= MOST_CHARACTERS) break;
      this.#tokens.delete(oldest);
      this.#characters -= oldest.length;
    }
    return tokens;
  }
}
