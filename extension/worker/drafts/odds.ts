/**
 * What each trait adds to a candidate's score, to begin with. Fitted to commits of express, flask, jq, ripgrep
 * and gin, except for prose, of which those have none and which starts out doubted.
 */
const STARTING_WEIGHTS = {
  prose: -3.8,
  markup: -0.1,
  value: -0.3,
  header: -3.6,
  code: -3.3,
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

export interface Candidate {
  readonly token: number;
  readonly traits: Partial<Record<Trait, number>>;
}

/** How likely this model is to sample each candidate: a softmax regression that learns from every token. */
export class Odds {
  readonly #weights = { ...STARTING_WEIGHTS };

  /** They add up to less than 1: some other token has a score of 0. */
  of(candidates: readonly Candidate[]): number[] {
    const odds = candidates.map(({ traits }) =>
      Math.exp(entriesOf(traits).reduce((score, [name, value]) => score + this.#weights[name] * value, 0)),
    );
    const total = odds.reduce((sum, each) => sum + each, 1);
    return odds.map((each) => each / total);
  }

  learn(candidates: readonly Candidate[], sampled: number): void {
    const chances = this.of(candidates);
    for (const [index, { token, traits }] of candidates.entries()) {
      const step = LEARNING_RATE * (Number(token === sampled) - (chances[index] ?? 0));
      for (const [name, value] of entriesOf(traits)) this.#weights[name] += step * value;
    }
  }
}

function entriesOf(traits: Candidate["traits"]) {
  return Object.entries(traits) as [Trait, number][];
}
