import { plain } from "../../chat/dialects/dialect.ts";
import type { Conversation, ReplyPart } from "../../chat/messages.ts";
import type { State } from "../../chat/parsing/states.ts";
import { advance, ignore, isForced } from "../../chat/parsing/states.ts";
import type { LoadedModel } from "../load.ts";
import { TokenCache } from "../token-cache.ts";
import { Corpus, LONGEST_MATCH } from "./corpus.ts";
import { DraftLength } from "./draft-length.ts";
import { exampleReplies } from "./examples.ts";
import type { Row } from "./listings.ts";
import { linesNamedBy, listingsIn, textOf } from "./listings.ts";
import type { Source, Traits } from "./odds.ts";
import { Odds, traitsOf } from "./odds.ts";
import { PassCosts } from "./pass-costs.ts";

interface Guess {
  readonly token: number;
  readonly traits: Traits;
  readonly chance: number;
}

/** No device makes a draft worth its place at a lower chance. */
const FAINTEST_CHANCE = 0.05;
const EXPECTED_REPLY_SIZE = 4096;
const LONGEST_HEADER = 40;
/** Any token will do to keep a pass at its size. */
const PADDING = 100;

/**
 * Guesses how a reply goes on, so that one pass can check several tokens. A guess only decides what is
 * evaluated ahead of time: every token is still sampled from the model's own logits.
 */
export class Drafter {
  readonly costs: PassCosts;
  readonly #model: LoadedModel;
  readonly #odds = new Odds();
  readonly #length = new DraftLength();
  readonly #cache: TokenCache;

  #corpus = new Corpus(0);
  /** Where each source begins in the corpus, in order. */
  #sources: { source: Source; from: number }[] = [];
  #listings: Row[][] = [];
  #history: number[] = [];
  /** The old lines of the hunk that is being written. */
  #hunk: Corpus | Promise<Corpus> | undefined;
  #argument = { name: "", line: "" };
  #guesses: Guess[] = [];

  constructor(model: LoadedModel) {
    this.#model = model;
    this.#cache = new TokenCache(model.engine);
    this.costs = new PassCosts(model.rollbackLimit);
  }

  async begin({ tools, messages }: Conversation, prompt: Int32Array): Promise<void> {
    this.#listings = listingsIn(messages);
    const examples = await Promise.all(
      exampleReplies(this.#model.dialect, tools).map((parts) => this.#cache.tokenize(parts)),
    );
    const files = await Promise.all(
      this.#listings.map((rows) => this.#cache.tokenize([plain(textOf(rows))])),
    );

    // Of equal matches the later wins, and a file's own lines are likelier to be written than their listing.
    const texts = {
      example: examples,
      transcript: [prompt],
      file: files,
      reply: [prompt.subarray(-LONGEST_MATCH)],
    };
    const size = Object.values(texts)
      .flat()
      .reduce((sum, { length }) => sum + length, EXPECTED_REPLY_SIZE);
    this.#corpus = new Corpus(size);
    this.#sources = Object.entries(texts).map(([source, each]) => {
      const from = this.#corpus.size;
      for (const tokens of each) this.#corpus.addText(tokens);
      return { source: source as Source, from };
    });
    this.#history = Array.from(prompt.subarray(-LONGEST_MATCH));
    this.#hunk = undefined;
    this.#guesses = [];
  }

  /** Follows the arguments of calls, for the headers of hunks. */
  see(part: ReplyPart): void {
    if (part.type !== "argument") return;
    if (part.name !== this.#argument.name) this.#argument = { name: part.name, line: "" };
    const lines = (this.#argument.line + part.text).split("\n");
    for (const line of lines.slice(0, -1)) this.#enterHunk(line);
    this.#argument.line = (lines.at(-1) ?? "").slice(0, LONGEST_HEADER);
  }

  /** Learns what was sampled. */
  accept(token: number): void {
    const guess = this.#guesses.shift();
    if (guess) this.#odds.learn(guess.traits, guess.token === token);
    if (guess?.token !== token) this.#guesses = [];
    this.#corpus.add(token);
    this.#history.push(token);
  }

  /** The tokens that are worth evaluating after those accepted so far, which left the grammar in `state`. */
  async draft(from: State, most: number): Promise<number[]> {
    const { vocabulary, rollbackLimit } = this.#model;
    const hunk = (this.#hunk = await this.#hunk);
    const history = this.#history.slice(-LONGEST_MATCH);
    const chances: number[] = [];
    this.#guesses = [];

    let state: State | undefined = from;
    while (
      state &&
      chances.length < Math.min(most, rollbackLimit) &&
      (chances.at(-1) ?? 1) >= FAINTEST_CHANCE
    ) {
      const guess = this.#guess(history, state, hunk);
      if (!guess) break;
      state = advance(state, vocabulary.token(guess.token).glyphs, ignore);
      // The end of the reasoning begins a pass, so that a checkpoint can be taken there.
      if (from.place === "reasoning" && state?.place !== "reasoning") break;
      this.#guesses.push(guess);
      chances.push((chances.at(-1) ?? 1) * guess.chance);
      history.push(guess.token);
    }
    const length = Math.min(most, this.#length.choose(chances, this.costs.current));
    return Array.from({ length }, (_, index) => this.#guesses[index]?.token ?? PADDING);
  }

  #guess(history: readonly number[], state: State, hunk: Corpus | undefined): Guess | undefined {
    const glyphsOf = (token: number) => this.#model.vocabulary.token(token).glyphs;
    const isAllowed = (token: number) =>
      (advance(state, glyphsOf(token), ignore)?.place ?? "ambiguous") !== "ambiguous";
    const { place } = state;
    const far = this.#corpus.match(history, isAllowed);
    const near = place === "string" ? hunk?.match(history, isAllowed) : undefined;

    const candidates = [
      far && { match: far, rival: near, source: this.#sourceAt(far.position) },
      near && { match: near, rival: far, source: "hunk" as const },
    ];
    let best: Guess | undefined;
    for (const candidate of candidates.filter((found) => found !== undefined)) {
      const { token } = candidate.match;
      const traits = traitsOf({ ...candidate, place, isForced: isForced(state, glyphsOf(token)) });
      const chance = this.#odds.of(traits);
      if (chance > (best?.chance ?? 0)) best = { token, traits, chance };
    }
    return best;
  }

  #sourceAt(position: number): Source {
    return this.#sources.findLast(({ from }) => from <= position)?.source ?? "example";
  }

  #enterHunk(line: string): void {
    const rows = linesNamedBy(line, this.#listings);
    if (!rows) return;
    this.#hunk = this.#model.engine.tokenize([plain(`${line}\n${textOf(rows)}`)]).then((tokens) => {
      const corpus = new Corpus(tokens.length);
      corpus.addText(tokens);
      return corpus;
    });
  }
}
