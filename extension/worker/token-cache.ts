import type { Engine } from "../../native/ds4.d.ts";
import type { TextPart } from "../dialects/dialect.ts";

/** Enough for several long sessions that take turns. */
const MOST_CHARACTERS = 16_000_000;

/** Remembers the tokens of recent texts, as each request repeats nearly all of the last. */
export class TokenCache {
  readonly #engine: Pick<Engine, "tokenize">;
  /** The least recently used first. */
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
