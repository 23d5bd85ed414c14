import fuzzysort from "fuzzysort";
import type { Suggestion } from "../../../core/state.ts";
import type { Place } from "./files.ts";
import { listPlaces, mentionPlace, openPlaces } from "./files.ts";
import type { Mention } from "./mention.ts";
import { STATE_MENTIONS } from "./state.ts";
import { mentionSymbols } from "./symbols.ts";

const MOST_PLACES = 12;
const MOST_SYMBOLS = 6;
const SHORTEST_SYMBOL_QUERY = 2;

/** Completes what follows an `@`. */
export class Mentions {
  readonly #ripgrep: string;
  /** What has been suggested since the `@` was typed, by id. */
  readonly #offered = new Map<string, Mention>();
  #places: Promise<Place[]> | undefined;

  constructor(ripgrep: string) {
    this.#ripgrep = ripgrep;
  }

  /** Yields the files at once, and a longer list if a language server then comes up with symbols. */
  async *suggest(query: string): AsyncGenerator<Suggestion[]> {
    if (!query) this.#forget();
    const asked = query.length < SHORTEST_SYMBOL_QUERY ? [] : mentionSymbols(query);
    const found = this.#offer(await this.#find(query));
    yield found;
    const symbols = this.#offer((await asked).slice(0, MOST_SYMBOLS));
    if (symbols.length > 0) yield [...found, ...symbols];
  }

  take(id: string): Mention | undefined {
    const mention = this.#offered.get(id);
    this.#forget();
    return mention;
  }

  #offer(mentions: readonly Mention[]): Suggestion[] {
    return mentions.map((mention) => {
      const { name, label, detail, icon } = mention;
      const id = crypto.randomUUID();
      this.#offered.set(id, mention);
      return { label, detail, icon, text: `@${name}`, mention: id };
    });
  }

  #forget(): void {
    this.#offered.clear();
    this.#places = undefined;
  }

  async #find(query: string): Promise<Mention[]> {
    const listing = (this.#places ??= listPlaces(this.#ripgrep));
    const states = STATE_MENTIONS.filter(({ name }) => name.startsWith(query));
    if (!query) return [...openPlaces().map((place) => mentionPlace(place, [])), ...states];

    const places = await listing;
    const matches = fuzzysort.go(query, places, { key: "name", limit: MOST_PLACES, threshold: 0 });
    return [...states, ...matches.map(({ obj }) => mentionPlace(obj, places))];
  }
}
