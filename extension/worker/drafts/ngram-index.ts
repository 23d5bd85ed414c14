/** A position in the index that comes after the same tokens as the reply ends in. Its token is a candidate. */
export interface NgramMatch {
  readonly position: number;
  /** How many of the reply's latest tokens match, up to `LONGEST_MATCH`. */
  readonly length: number;
}

export const MAX_MATCH_LENGTH = 24;
/** Separates texts in the index, and replaces tokens that must never be drafted. */
export const NO_TOKEN = -1;
/** Each size has its own hash table, because a short n-gram, such as an indentation, is too common to try in full. */
const NGRAM_SIZES = [6, 3, 2, 1];
const OCCURRENCES_TRIED = 12;

/** Stores the tokens that drafts are copied from, and finds earlier occurrences of an n-gram in constant time. */
export class NgramIndex {
  readonly #tokens: number[] = [NO_TOKEN];
  readonly #mask: number;
  /** A chained hash table for each size: `latest` maps a hash to a position, `earlier` to the one before, or 0. */
  readonly #indexes: { length: number; latest: Int32Array; earlier: number[] }[];

  constructor(expectedSize: number) {
    this.#mask = 2 ** Math.ceil(Math.log2(expectedSize * 2 + 64)) - 1;
    this.#indexes = NGRAM_SIZES.map((length) => ({
      length,
      latest: new Int32Array(this.#mask + 1),
      earlier: [0],
    }));
  }

  get size(): number {
    return this.#tokens.length;
  }

  at(position: number): number {
    return this.#tokens[position] ?? NO_TOKEN;
  }

  /** Appends a separate text, and returns the position of its first token. */
  addText(tokens: Iterable<number>): number {
    this.add(NO_TOKEN);
    const start = this.size;
    for (const token of tokens) this.add(token);
    return start;
  }

  add(token: number): void {
    for (const { length, latest, earlier } of this.#indexes) {
      const slot = hashSuffix(this.#tokens, length) & this.#mask;
      earlier.push(latest[slot] ?? 0);
      latest[slot] = this.#tokens.length;
    }
    this.#tokens.push(token);
  }

  /** Returns the most recent few matches for each n-gram size. `history` holds the reply's latest tokens. */
  matches(history: readonly number[]): NgramMatch[] {
    const matches: NgramMatch[] = [];
    let tooLong = Infinity;
    for (const { length: least, latest, earlier } of this.#indexes) {
      let position = latest[hashSuffix(history, least) & this.#mask] ?? 0;
      for (let tried = 0; position > 0 && tried < OCCURRENCES_TRIED; tried++) {
        const length = this.matchLengthAt(position, history);
        if (length >= least && length < tooLong) matches.push({ position, length });
        position = earlier[position] ?? 0;
      }
      tooLong = least;
    }
    return matches;
  }

  matchLengthAt(position: number, history: readonly number[]): number {
    const limit = Math.min(MAX_MATCH_LENGTH, position, history.length);
    let length = 0;
    while (length < limit && this.#tokens[position - 1 - length] === history[history.length - 1 - length])
      length++;
    return length;
  }
}

function hashSuffix(tokens: readonly number[], length: number): number {
  let hash = 0;
  for (let at = Math.max(0, tokens.length - length); at < tokens.length; at++) {
    hash = Math.imul(hash ^ (tokens[at] ?? 0), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash;
}
