/** A place in the corpus that follows the same tokens as the reply ends in. */
export interface Match {
  readonly position: number;
  /** How many of the reply's latest tokens match, up to `LONGEST_MATCH`. */
  readonly length: number;
}

export const LONGEST_MATCH = 24;
/** Stands between texts, and wherever there is nothing to copy. */
export const GAP = -1;
/** Long endings have indexes of their own: a short one, such as an indentation, occurs too often to try each. */
const ENDING_LENGTHS = [6, 3, 2, 1];
const OCCURRENCES_TRIED = 12;

/** Tokens to copy drafts from. A look-up takes the same time however many there are. */
export class Corpus {
  readonly #tokens: number[] = [GAP];
  readonly #mask: number;
  /** For each length of ending: the latest position after each hash, and from there the one before. 0 is none. */
  readonly #indexes: { length: number; latest: Int32Array; earlier: number[] }[];

  constructor(expectedSize: number) {
    this.#mask = 2 ** Math.ceil(Math.log2(expectedSize * 2 + 64)) - 1;
    this.#indexes = ENDING_LENGTHS.map((length) => ({
      length,
      latest: new Int32Array(this.#mask + 1),
      earlier: [0],
    }));
  }

  get size(): number {
    return this.#tokens.length;
  }

  at(position: number): number {
    return this.#tokens[position] ?? GAP;
  }

  /** Returns the position of its first token. */
  addText(tokens: Iterable<number>): number {
    this.add(GAP);
    const start = this.size;
    for (const token of tokens) this.add(token);
    return start;
  }

  add(token: number): void {
    for (const { length, latest, earlier } of this.#indexes) {
      const slot = hashOfEnding(this.#tokens, length) & this.#mask;
      earlier.push(latest[slot] ?? 0);
      latest[slot] = this.#tokens.length;
    }
    this.#tokens.push(token);
  }

  /** The latest few matches of each length. */
  matches(history: readonly number[]): Match[] {
    const matches: Match[] = [];
    let tooLong = Infinity;
    for (const { length: least, latest, earlier } of this.#indexes) {
      let position = latest[hashOfEnding(history, least) & this.#mask] ?? 0;
      for (let tried = 0; position > 0 && tried < OCCURRENCES_TRIED; tried++) {
        const length = this.lengthAt(position, history);
        if (length >= least && length < tooLong) matches.push({ position, length });
        position = earlier[position] ?? 0;
      }
      tooLong = least;
    }
    return matches;
  }

  lengthAt(position: number, history: readonly number[]): number {
    const limit = Math.min(LONGEST_MATCH, position, history.length);
    let length = 0;
    while (length < limit && this.#tokens[position - 1 - length] === history[history.length - 1 - length])
      length++;
    return length;
  }
}

function hashOfEnding(tokens: readonly number[], length: number): number {
  let hash = 0;
  for (let at = Math.max(0, tokens.length - length); at < tokens.length; at++) {
    hash = Math.imul(hash ^ (tokens[at] ?? 0), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash;
}
