/**
 * The weight of each feature before any learning. They were fitted to commits of express, flask, jq, ripgrep and
 * gin. Those hold no prose, so its weight is simply set low. `findCandidates` computes the features.
 */
const INITIAL_WEIGHTS = {
  inProse: -3.8,
  inMarkup: -0.1,
  inValue: -0.3,
  inHeader: -3.6,
  inCode: -3.3,
  length: 0.4,
  lengthInText: 0.8,
  belowLongest: -0.8,
  share: 1.5,
  strongVotes: 0.7,
  fromAnchors: 3.7,
  fromOldLines: 1.2,
  fromReply: 1,
  isControl: 3.5,
  continuesWord: 1,
  hasDigit: -2.4,
  endsLine: -0.6,
};
const LEARNING_RATE = 0.02;

type Feature = keyof typeof INITIAL_WEIGHTS;
export const FEATURES = Object.keys(INITIAL_WEIGHTS) as Feature[];

export interface Candidate {
  readonly token: number;
  readonly features: Readonly<Record<Feature, number>>;
}

/** Predicts how likely a draft token is to be accepted. It is a softmax regression, trained online. */
export class AcceptanceModel {
  readonly #weights = { ...INITIAL_WEIGHTS };

  /** Returns each candidate's probability. The sum is below 1, since "none of these" is a class with a score of 0. */
  predict(candidates: readonly Candidate[]): number[] {
    const weights = candidates.map(({ features }) =>
      Math.exp(FEATURES.reduce((score, name) => score + this.#weights[name] * features[name], 0)),
    );
    const total = weights.reduce((sum, each) => sum + each, 1);
    return weights.map((each) => each / total);
  }

  /** Takes one step of gradient descent toward the token that the model really sampled. */
  learn(candidates: readonly Candidate[], sampled: number): void {
    const probabilities = this.predict(candidates);
    for (const [index, { token, features }] of candidates.entries()) {
      const step = LEARNING_RATE * (Number(token === sampled) - (probabilities[index] ?? 0));
      for (const name of FEATURES) this.#weights[name] += step * features[name];
    }
  }
}
