/**
 * What each trait adds to a candidate's score, to begin with. Fitted to commits of express, flask, jq, ripgrep
 * and gin, except for prose, of which those have none and which starts out doubted.
 */
const STARTING_WEIGHTS = {
  inProse: -3.8,
  inMarkup: -0.1,
  inValue: -0.3,
  inHeader: -3.6,
  inCode: -3.3,
  length: 0.4,
  lengthInText: 0.8,
  shortfall: -0.8,
  share: 1.5,
  strongVotes: 0.7,
  fromAnchors: 3.7,
  fromOldLines: 1.2,
  fromReply: 1,
  isControl: 3.5,
  endsWord: 1,
  hasDigit: -2.4,
  endsLine: -0.6,
};
const LEARNING_RATE = 0.02;

type Trait = keyof typeof STARTING_WEIGHTS;
export const TRAITS = Object.keys(STARTING_WEIGHTS) as Trait[];

export interface Candidate {
  readonly token: number;
  readonly traits: Readonly<Record<Trait, number>>;
}

/** How likely this model is to sample each candidate: a softmax regression that learns from every token. */
export class AcceptanceModel {
  readonly #weights = { ...STARTING_WEIGHTS };

  /** They add up to less than 1: some other token has a score of 0. */
  of(candidates: readonly Candidate[]): number[] {
    const odds = candidates.map(({ traits }) =>
      Math.exp(TRAITS.reduce((score, name) => score + this.#weights[name] * traits[name], 0)),
    );
    const total = odds.reduce((sum, each) => sum + each, 1);
    return odds.map((each) => each / total);
  }

  learn(candidates: readonly Candidate[], sampled: number): void {
    const chances = this.of(candidates);
    for (const [index, { token, traits }] of candidates.entries()) {
      const step = LEARNING_RATE * (Number(token === sampled) - (chances[index] ?? 0));
      for (const name of TRAITS) this.#weights[name] += step * traits[name];
    }
  }
}
