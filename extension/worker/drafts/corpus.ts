/** What followed an earlier occurrence of the latest tokens. */
export interface Match {
  readonly token: number;
  /** How many of the latest tokens matched, up to `LONGEST_MATCH`. */
  readonly length: number;
  /** Where `token` stands in the corpus. */
  readonly position: number;
  /** Of the matches that are as long, how many agree and how many do not. */
  readonly votes: number;
  readonly dissent: number;
}

export const LONGEST_MATCH = 24;
/** Looked up by long endings first: a short one, such as an indentation, occurs too often to try each. */
const ENDING_LENGTHS = [6, 3, 2, 1];
const OCCURRENCES_TRIED = 24;
const BETWEEN_TEXTS = -1;

/** Tokens to copy drafts from. A look-up takes the same time however many there are. */
export class Corpus {
  readonly #tokens: number[] = [BETWEEN_TEXTS];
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

  addText(tokens: Iterable<number>): void {
    this.add(BETWEEN_TEXTS);
    for (const token of tokens) this.add(token);
  }

  add(token: number): void {
    for (const { length, latest, earlier } of this.#indexes) {
      const slot = hashOfEnding(this.#tokens, length) & this.#mask;
      earlier.push(latest[slot] ?? 0);
      latest[slot] = this.#tokens.length;
    }
    this.#tokens.push(token);
  }

  /** The likeliest token to follow `history`, among those that are allowed. */
  match(history: readonly number[], isAllowed: (token: number) => boolean): Match | undefined {
    for (const { length: least, latest, earlier } of this.#indexes) {
      const found: { token: number; length: number; position: number }[] = [];
      let position = latest[hashOfEnding(history, least) & this.#mask] ?? 0;
      for (let tried = 0; position > 0 && tried < OCCURRENCES_TRIED; tried++) {
        const token = this.#tokens[position] ?? BETWEEN_TEXTS;
        const length = this.#matchedBefore(position, history);
        if (length >= least && token !== BETWEEN_TEXTS) found.push({ token, length, position });
        position = earlier[position] ?? 0;
      }
      const best = elect(found, isAllowed);
      if (best) return best;
    }
    return undefined;
  }

  #matchedBefore(position: number, history: readonly number[]): number {
    const limit = Math.min(LONGEST_MATCH, position, history.length);
    let length = 0;
    while (length < limit && this.#tokens[position - 1 - length] === history[history.length - 1 - length])
      length++;
    return length;
  }
}

/** Of the longest matches, the token with the most votes; of equals, the latest. */
function elect(
  found: readonly Omit<Match, "votes" | "dissent">[],
  isAllowed: (token: number) => boolean,
): Match | undefined {
  const refused = [...new Set(found.map(({ token }) => token))].filter((token) => !isAllowed(token));
  const allowed = found.filter(({ token }) => !refused.includes(token));
  const length = Math.max(...allowed.map((match) => match.length));
  const longest = allowed.filter((match) => match.length === length);
  let best: Match | undefined;
  for (const match of longest) {
    if (match.token === best?.token) continue;
    const votes = longest.filter(({ token }) => token === match.token).length;
    if (votes > (best?.votes ?? 0)) best = { ...match, votes, dissent: longest.length - votes };
  }
  return best;
}

function hashOfEnding(tokens: readonly number[], length: number): number {
  let hash = 0;
  for (let at = Math.max(0, tokens.length - length); at < tokens.length; at++) {
    hash = Math.imul(hash ^ (tokens[at] ?? 0), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash;
}
