import type { Place } from "../../chat/parsing/states.ts";
import type { Match } from "./corpus.ts";

export type Source = "example" | "file" | "transcript" | "reply" | "hunk";

/**
 * What each trait of a guess adds to the log-odds that it is right, to begin with. Fitted to commits of
 * express, flask and jq, except for prose, of which those have none and which starts out doubted.
 */
const STARTING_WEIGHTS = {
  forced: 3.1,
  logLength: 0.7,
  logVotes: 0.9,
  logDissent: -1.9,
  example: -3.3,
  file: -0.3,
  transcript: 0.2,
  reply: -0.1,
  hunk: -0.5,
  markup: 1.8,
  prose: -1.5,
  seconded: 0.3,
  contested: -0.4,
};
const LEARNING_RATE = 0.02;

export type Traits = Partial<Record<keyof typeof STARTING_WEIGHTS, number>>;

export interface Evidence {
  readonly match: Match;
  readonly source: Source;
  readonly place: Place;
  /** The grammar allows no other text here. */
  readonly isForced: boolean;
  /** What the other corpus proposes, if anything. */
  readonly rival: Match | undefined;
}

export function traitsOf({ match, source, place, isForced, rival }: Evidence): Traits {
  return {
    [source]: 1,
    forced: Number(isForced),
    logLength: Math.log(match.length),
    logVotes: Math.log(match.votes),
    logDissent: Math.log1p(match.dissent),
    markup: Number(place === "markup"),
    prose: Number(place === "reasoning" || place === "text"),
    seconded: Number(rival?.token === match.token),
    contested: Number(rival !== undefined && rival.token !== match.token),
  };
}

/** How likely a guess is to be what this model samples: a logistic regression that learns from every token. */
export class Odds {
  readonly #weights = { ...STARTING_WEIGHTS };

  of(traits: Traits): number {
    const logOdds = entriesOf(traits).reduce((sum, [name, value]) => sum + this.#weights[name] * value, 0);
    return 1 / (1 + Math.exp(-logOdds));
  }

  learn(traits: Traits, wasRight: boolean): void {
    const step = LEARNING_RATE * (Number(wasRight) - this.of(traits));
    for (const [name, value] of entriesOf(traits)) this.#weights[name] += step * value;
  }
}

function entriesOf(traits: Traits) {
  return Object.entries(traits) as [keyof Traits, number][];
}
