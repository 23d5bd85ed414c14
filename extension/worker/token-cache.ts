import type { Engine } from "../../native/ds4.d.ts";
import type { TextPart } from "../chat/dialects/dialect.ts";

/** Remembers the tokens of the texts that the last request used, as the next one will use them again. */
export class TokenCache {
  readonly #engine: Pick<Engine, "tokenize">;
  #previous = new Map<string, Promise<Int32Array>>();
  #current = new Map<string, Promise<Int32Array>>();

  constructor(engine: Pick<Engine, "tokenize">) {
    this.#engine = engine;
  }

  beginRequest(): void {
    [this.#previous, this.#current] = [this.#current, new Map<string, Promise<Int32Array>>()];
  }

  tokenize(parts: readonly TextPart[]): Promise<Int32Array> {
    const key = parts.map(({ text, trusted }) => `${trusted ? "+" : "-"}${text.length} ${text}`).join("");
    const tokens = this.#previous.get(key) ?? this.#engine.tokenize(parts);
    this.#current.set(key, tokens);
    return tokens;
  }
}
