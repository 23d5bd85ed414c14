import { advance, ignore } from "../../chat/parsing/states.ts";
import type { Vocabulary } from "../vocabulary.ts";
import type { Match } from "./corpus.ts";
import { GAP } from "./corpus.ts";
import type { Candidate } from "./odds.ts";
import type { Source, Sources } from "./sources.ts";
import type { Trail } from "./trail.ts";
import { sceneOf } from "./trail.ts";

interface Support {
  readonly lengths: number[];
  readonly sources: Set<Source | "old">;
}

/** Further into a long hunk, the corpus's index finds the matches. */
const OLD_TOKENS_SEARCHED = 256;
/** A header says as much about what follows it as a match of this length. */
const HEADER_WORTH = 3;

/** The tokens that may come next and have followed the same ones before, each with what speaks for it. */
export function candidatesAfter(trail: Trail, sources: Sources, vocabulary: Vocabulary): Candidate[] {
  const isAllowed = (token: number) =>
    token !== GAP &&
    (advance(trail.state, vocabulary.token(token).glyphs, ignore)?.place ?? "ambiguous") !== "ambiguous";
  const supported = [...supportAfter(trail, sources)].filter(([token]) => isAllowed(token));
  const all = supported.flatMap(([, { lengths }]) => lengths);
  const bestLength = Math.log1p(Math.max(...all));
  const scene = sceneOf(trail);
  const endsInWord = /\w$/.test(vocabulary.text(trail.history.at(-1) ?? 0));

  return supported.map(([token, { lengths, sources: from }]) => {
    const text = vocabulary.text(token);
    const length = Math.log1p(Math.max(...lengths));
    const traits = {
      [scene]: 1,
      length,
      lengthInText: scene === "code" || scene === "prose" ? length : 0,
      shortfall: bestLength - length,
      share: lengths.length / all.length,
      strongVotes: Math.log1p(lengths.filter((each) => each > 1).length),
      fromAnchors: Number(scene === "header" && from.has("anchors")),
      fromOldLines: Number(from.has("old")),
      fromReply: Number(scene === "code" && from.has("reply")),
      isControl: Number(vocabulary.isControl(token)),
      endsWord: Number(endsInWord && /^\w/.test(text)),
      hasDigit: Number(/\d/.test(text)),
      endsLine: Number(text.includes("\n")),
    };
    return { token, traits };
  });
}

function supportAfter(trail: Trail, sources: Sources): Map<number, Support> {
  const supports = new Map<number, Support>();
  const note = ({ position, length }: Match, source: Source | "old") => {
    const token = sources.corpus.at(position);
    const support = supports.get(token) ?? { lengths: [], sources: new Set() };
    support.lengths.push(length);
    support.sources.add(source);
    supports.set(token, support);
  };
  for (const match of sources.corpus.matches(trail.history)) note(match, sources.sourceAt(match.position));
  for (const match of matchesInOldLines(trail, sources)) note(match, "old");
  return supports;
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
