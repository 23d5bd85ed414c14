// Chooses what a search shows around its hits. A further reply that only reads costs as much as some 30 lines do, so
// the lines that the model is likely to ask for next come with the hits.
import { lengthOf, type Span, widenSpan } from "../../edits/lines.ts";
import { declarationsOf, describeDeclaration, type NamedDeclaration } from "../syntax/declarations.ts";
import type { ToolContext } from "../tool.ts";
import type { FileMatches } from "./excerpts.ts";

/** With at most this many hits, or this many declarations of the name that was sought, those are shown whole. */
const FEW = 3;
/** The most lines that one search adds. */
const MAX_LINES = 50;
/** A hit in a declaration that is too long to show gets this many lines on each side. */
const LINES_AROUND = 6;
/** With more hits than this, the model is surveying and not looking for one place, so no declarations are named. */
const MAX_NAMED_HITS = 10;
/** The most characters that one search parses. */
const MAX_PARSED = 1_000_000;

interface Hit {
  readonly source: FileMatches;
  readonly line: number;
  /** The innermost declaration that holds the line. */
  readonly declaration: NamedDeclaration;
}

/** Adds `context` and `headings` to the files' matches. */
export async function addHitContext(
  sources: readonly FileMatches[],
  query: string,
  { grammars, seenFiles }: ToolContext,
): Promise<void> {
  const count = sources.reduce((sum, { matches }) => sum + matches.length, 0);
  const hits = await hitsInDeclarations(sources, grammars);
  const words = new Set(query.replace(/\\./g, " ").match(/[\p{L}\p{N}_$]+/gu));
  const definitions = hits.filter(
    ({ line, declaration }) => line === declaration.line && words.has(declaration.names.at(-1) ?? ""),
  );
  // Whoever looks for a name that is declared here mostly wants that declaration, and only the lines of its uses.
  const wanted = definitions.length > 0 ? definitions : count <= FEW ? hits : [];

  let room = MAX_LINES;
  const shownWhole = new Set<NamedDeclaration>();
  for (const { source, line, declaration } of wanted.length <= FEW ? wanted : []) {
    const { span } = declaration;
    if (shownWhole.has(declaration) || seenFiles.resolverFor(source.path, source.file).hasSeen(span))
      continue;
    const added = lengthOf(span) <= room ? span : line === declaration.line ? undefined : around(line, span);
    if (!added || lengthOf(added) > room) continue;
    room -= lengthOf(added);
    (source.context ??= []).push(added);
    if (added === span) shownWhole.add(declaration);
  }

  const named = new Set<NamedDeclaration>(shownWhole);
  for (const { source, line, declaration } of count <= MAX_NAMED_HITS ? hits : definitions.slice(0, FEW)) {
    if (named.has(declaration) || lengthOf(declaration.span) === 1) continue;
    named.add(declaration);
    const first = source.context?.find(({ start, end }) => start <= line && line < end)?.start ?? line;
    (source.headings ??= new Map()).set(first, `[in ${describeDeclaration(declaration)}]`);
  }
}

async function hitsInDeclarations(sources: readonly FileMatches[], grammars: string): Promise<Hit[]> {
  const hits: Hit[] = [];
  let parsed = 0;
  for (const source of sources) {
    if (parsed + source.file.text.length > MAX_PARSED) continue;
    parsed += source.file.text.length;
    const declarations = await declarationsOf(source.path, source.file, grammars);
    for (const line of source.matches) {
      const holders = declarations.filter(({ span }) => span.start <= line && line < span.end);
      const declaration = holders.find((each) => each.line === line) ?? holders.at(-1);
      if (declaration) hits.push({ source, line, declaration });
    }
  }
  return hits;
}

function around(line: number, within: Span): Span {
  const { start, end } = widenSpan({ start: line, end: line + 1 }, LINES_AROUND, within.end);
  return { start: Math.max(start, within.start), end };
}
