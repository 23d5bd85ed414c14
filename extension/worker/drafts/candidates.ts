import { advance, ignore } from "../../dialects/parsing/states.ts";
import type { Vocabulary } from "../vocabulary.ts";
import type { Match } from "./corpus.ts";
import { GAP } from "./corpus.ts";
import type { Candidate } from "./odds.ts";
import type { Sources } from "./sources.ts";
import type { Trail } from "./trail.ts";
import { sceneOf } from "./trail.ts";

/** A tally of the matches that one token followed. */
class Support {
  readonly token: number;
  votes = 0;
  /** Those longer than one token. */
  strongVotes = 0;
  longest = 0;
  fromAnchors = false;
  fromOldLines = false;
  fromReply = false;

  constructor(token: number) {
    this.token = token;
  }
}

/** Further into a long hunk, the corpus's index finds the matches. */
const OLD_TOKENS_SEARCHED = 256;
/** A header says as much about what follows it as a match of this length. */
const HEADER_WORTH = 3;

/** The tokens that may come next and have followed the same ones before, each with what speaks for it. */
export function candidatesAfter(trail: Trail, sources: Sources, vocabulary: Vocabulary): Candidate[] {
  const isAllowed = ({ token }: Support) =>
    token !== GAP &&
    (advance(trail.state, vocabulary.token(token).glyphs, ignore)?.place ?? "ambiguous") !== "ambiguous";
  const supports = supportsAfter(trail, sources).filter(isAllowed);
  const allVotes = supports.reduce((sum, { votes }) => sum + votes, 0);
  const bestLength = Math.log1p(Math.max(...supports.map(({ longest }) => longest)));
  const scene = sceneOf(trail);
  const endsInWord = /\w$/.test(vocabulary.text(trail.history.at(-1) ?? 0));

  return supports.map((support) => {
    const { token } = support;
    const text = vocabulary.text(token);
    const length = Math.log1p(support.longest);
    const traits = {
      inProse: Number(scene === "prose"),
      inMarkup: Number(scene === "markup"),
      inValue: Number(scene === "value"),
      inHeader: Number(scene === "header"),
      inCode: Number(scene === "code"),
      length,
      lengthInText: scene === "code" || scene === "prose" ? length : 0,
      shortfall: bestLength - length,
      share: support.votes / allVotes,
      strongVotes: Math.log1p(support.strongVotes),
      fromAnchors: Number(scene === "header" && support.fromAnchors),
      fromOldLines: Number(support.fromOldLines),
      fromReply: Number(scene === "code" && support.fromReply),
      isControl: Number(vocabulary.isControl(token)),
      endsWord: Number(endsInWord && /^\w/.test(text)),
      hasDigit: Number(/\d/.test(text)),
      endsLine: Number(text.includes("\n")),
    };
    return { token, traits };
  });
}

function supportsAfter(trail: Trail, sources: Sources): Support[] {
  const supports = new Map<number, Support>();
  const vote = ({ position, length }: Match) => {
    const token = sources.corpus.at(position);
    const support = supports.get(token) ?? new Support(token);
    supports.set(token, support);
    support.votes++;
    support.strongVotes += Number(length > 1);
    support.longest = Math.max(support.longest, length);
    return support;
  };
  for (const match of sources.corpus.matches(trail.history)) {
    const support = vote(match);
    support.fromAnchors ||= sources.isInAnchors(match.position);
    support.fromReply ||= sources.isInReply(match.position);
  }
  for (const match of matchesInOldLines(trail, sources)) vote(match).fromOldLines = true;
  return [...supports.values()];
}

function matchesInOldLines({ hunk, history, line, lines }: Trail, { corpus }: Sources): Match[] {
  if (!hunk) return [];
  const matches: Match[] = [];
  for (
    let position = hunk.start;
    position < Math.min(hunk.end, hunk.start + OLD_TOKENS_SEARCHED);
    position++
  ) {
    // Until the new lines part from the old ones, the header stands for all that came before them.
    const copied = position - hunk.start;
    const length = corpus.lengthAt(position, history);
    const isFaithful = lines === hunk.after && length >= copied && (copied > 0 || line === "");
    if (isFaithful || length > 0)
      matches.push({ position, length: isFaithful ? copied + HEADER_WORTH : length });
  }
  return matches;
}
