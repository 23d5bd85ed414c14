import type { Conversation } from "../../dialects/messages.ts";
import type { LoadedModel } from "../load.ts";
import type { Prompt } from "../prompt.ts";
import { TokenCache } from "../token-cache.ts";
import { candidatesAfter } from "./candidates.ts";
import { DraftLength } from "./draft-length.ts";
import type { Candidate } from "./odds.ts";
import { AcceptanceModel } from "./odds.ts";
import type { Pass } from "./pass-costs.ts";
import { PassCosts } from "./pass-costs.ts";
import { Sources } from "./sources.ts";
import type { Trail } from "./trail.ts";
import { extended, trailAfterPrompt } from "./trail.ts";

/** The drafts of one reply. */
export interface Drafts {
  /** The tokens that are worth evaluating after those accepted so far. */
  next(most: number): number[];
  /** Learns what was sampled. */
  accept(token: number): void;
  /** Learns what a pass cost. */
  record(pass: Pass): void;
}

interface Guess {
  readonly token: number;
  /** That it is right, along with all guesses before it. */
  readonly chance: number;
  /** What it was chosen from. */
  readonly candidates: readonly Candidate[];
}

/** Any token will do to keep a pass at its size. */
const PADDING = 100;

/**
 * Guesses how replies go on, so that one pass can check several tokens. A guess only decides what is
 * evaluated ahead of time: every token is still sampled from the model's own logits.
 */
export class Drafter {
  readonly #model: LoadedModel;
  readonly #cache: TokenCache;
  readonly #costs: PassCosts;
  readonly #odds = new AcceptanceModel();
  readonly #length = new DraftLength();

  constructor(model: LoadedModel) {
    this.#model = model;
    this.#cache = new TokenCache(model.engine);
    this.#costs = new PassCosts(model.rollbackLimit);
  }

  async begin(conversation: Conversation, { tokens, grammar }: Prompt): Promise<Drafts> {
    const { vocabulary, rollbackLimit } = this.#model;
    const sources = await Sources.gather(this.#model, this.#cache, conversation, tokens);
    let trail = trailAfterPrompt(tokens, grammar);
    let guesses: Guess[] = [];
    return {
      next: (most) => {
        guesses = this.#guess(trail, sources, Math.min(most, rollbackLimit));
        const chances = guesses.map(({ chance }) => chance);
        const length = Math.min(most, this.#length.choose(chances, this.#costs.current));
        return Array.from({ length }, (_, index) => guesses[index]?.token ?? PADDING);
      },
      accept: (token) => {
        const guess = guesses.shift();
        if (guess) this.#odds.learn(guess.candidates, token);
        if (guess?.token !== token) guesses = [];
        sources.corpus.add(token);
        trail = extended(trail, token, vocabulary.token(token), sources);
      },
      record: (pass) => this.#costs.record(pass),
    };
  }

  #guess(from: Trail, sources: Sources, most: number): Guess[] {
    const { vocabulary } = this.#model;
    const guesses: Guess[] = [];
    let [trail, chance] = [from, 1];
    while (guesses.length < most && this.#length.mayGrow(guesses.length, chance, this.#costs.current)) {
      const candidates = candidatesAfter(trail, sources, vocabulary);
      const chances = this.#odds.of(candidates);
      const best = Math.max(...chances);
      const token = candidates[chances.indexOf(best)]?.token;
      if (token === undefined) break;
      trail = extended(trail, token, vocabulary.token(token), sources);
      // The end of the reasoning begins a pass, so that a checkpoint can be taken there.
      if (from.state.place === "reasoning" && trail.state.place !== "reasoning") break;
      chance *= best;
      guesses.push({ token, chance, candidates });
    }
    return guesses;
  }
}
