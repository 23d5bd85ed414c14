import type { Conversation } from "../../dialects/messages.ts";
import type { LoadedModel } from "../load.ts";
import type { TokenizedPrompt } from "../prompt.ts";
import { TokenCache } from "../token-cache.ts";
import { AcceptanceModel, type Candidate } from "./acceptance-model.ts";
import { appendToken, type DraftContext, findCandidates, initialContext } from "./candidates.ts";
import { DraftLengthPolicy, PassCostModel, type PassTiming } from "./draft-length.ts";
import { DraftSources } from "./sources.ts";

/** Drafts tokens for one reply. */
export interface ReplyDrafter {
  /** Returns the draft to evaluate after the tokens sampled so far. It has at most `limit` tokens. */
  next(limit: number): number[];
  /** Reports a token that the model has sampled, whether it was drafted or not. */
  accept(token: number): void;
  /** Reports how long a forward pass took. */
  record(pass: PassTiming): void;
}

interface DraftToken {
  readonly token: number;
  /** The probability that this token and all before it in the draft are accepted. */
  readonly probability: number;
  /** The candidates that it was chosen from, kept for training the acceptance model. */
  readonly candidates: readonly Candidate[];
}

/** An arbitrary token id that fills up a draft when the size of the passes should not change. */
const PADDING = 100;

/**
 * Speculative decoding by prompt lookup: drafts the next tokens by copying from earlier text, so that one forward
 * pass can verify several. Every token is still sampled from the model's own logits, so the distribution is exact.
 */
export class Drafter {
  readonly #model: LoadedModel;
  readonly #cache: TokenCache;
  readonly #costs: PassCostModel;
  readonly #acceptance = new AcceptanceModel();
  readonly #length = new DraftLengthPolicy();

  constructor(model: LoadedModel) {
    this.#model = model;
    this.#cache = new TokenCache(model.engine);
    this.#costs = new PassCostModel(model.rollbackLimit);
  }

  async begin(conversation: Conversation, { tokens, grammar }: TokenizedPrompt): Promise<ReplyDrafter> {
    const { vocabulary, rollbackLimit } = this.#model;
    const sources = await DraftSources.gather(this.#model, this.#cache, conversation, tokens);
    let context = initialContext(tokens, grammar);
    let proposed: DraftToken[] = [];
    return {
      next: (limit) => {
        proposed = this.#propose(context, sources, Math.min(limit, rollbackLimit));
        const probabilities = proposed.map(({ probability }) => probability);
        const length = Math.min(limit, this.#length.choose(probabilities, this.#costs.current));
        return Array.from({ length }, (_, index) => proposed[index]?.token ?? PADDING);
      },
      accept: (token) => {
        const drafted = proposed.shift();
        if (drafted) this.#acceptance.learn(drafted.candidates, token);
        if (drafted?.token !== token) proposed = [];
        sources.ngrams.add(token);
        context = appendToken(context, token, vocabulary.token(token), sources);
      },
      record: (pass) => this.#costs.record(pass),
    };
  }

  #propose(from: DraftContext, sources: DraftSources, limit: number): DraftToken[] {
    const { vocabulary } = this.#model;
    const proposed: DraftToken[] = [];
    let [context, probability] = [from, 1];
    while (
      proposed.length < limit &&
      this.#length.mayGrow(proposed.length, probability, this.#costs.current)
    ) {
      const candidates = findCandidates(context, sources, vocabulary);
      const probabilities = this.#acceptance.predict(candidates);
      const best = Math.max(...probabilities);
      const token = candidates[probabilities.indexOf(best)]?.token;
      if (token === undefined) break;
      context = appendToken(context, token, vocabulary.token(token), sources);
      // A draft stops before the end of the reasoning, because a checkpoint is taken there, between two passes.
      if (from.state.region === "reasoning" && context.state.region !== "reasoning") break;
      probability *= best;
      proposed.push({ token, probability, candidates });
    }
    return proposed;
  }
}
