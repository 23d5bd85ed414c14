// Finds the declarations that the model means by `read`'s `symbol`.
import { diffChars } from "diff";
import { listed, wholeWord } from "../../base/wording.ts";
import type { FileText } from "../../edits/file-text.ts";
import { lengthOf, mergeSpans, type Span } from "../../edits/lines.ts";
import { quoteLine } from "../../edits/listing.ts";
import { describeDeclaration, type NamedDeclaration, splitName } from "./declarations.ts";

/** Several declarations of one name are all shown if they have at most this many lines, which saves a reply. */
const MAX_AMBIGUOUS_LINES = 80;
const MAX_LISTED = 10;
const MAX_NEAREST = 5;
/** A name is near another if they have this share of their letters in common, in order. */
const MIN_SIMILARITY = 0.6;
const LONGEST_COMPARED = 100;

export interface SymbolLookup {
  /** The lines to show, in the file's order. */
  readonly spans: Span[];
  /** What the model is told of the names that match no declaration, or too many. */
  readonly remarks: string[];
}

/** `symbols` has one name, or several with commas between them. */
export function lookUpSymbols(
  symbols: string,
  declarations: readonly NamedDeclaration[],
  file: FileText,
): SymbolLookup {
  // A test's title may hold a comma itself.
  const isOne = named(symbols, declarations).length > 0;
  const lookups = (isOne ? [symbols] : [...new Set(symbols.replace(/(?<=\w)\([^()]*\)/g, "").split(","))])
    .filter((symbol) => symbol.trim())
    .map((symbol) => lookUpSymbol(symbol.trim(), declarations, file));
  return {
    spans: mergeSpans(lookups.flatMap(({ spans }) => spans)),
    remarks: lookups.flatMap(({ remarks }) => remarks),
  };
}

function lookUpSymbol(
  symbol: string,
  declarations: readonly NamedDeclaration[],
  file: FileText,
): SymbolLookup {
  // Models also write a name as it is declared, as in `async function load` or `def load`.
  const lastWord = symbol.split(/[\s*]+/).at(-1) ?? "";
  const found = [symbol, lastWord].map((each) => named(each, declarations)).find(({ length }) => length > 0);
  if (!found) return { spans: [], remarks: [describeMissing(symbol, declarations, file)] };

  const spans = mergeSpans(found.map(({ span }) => span));
  if (spans.length === 1 || spans.reduce((sum, span) => sum + lengthOf(span), 0) <= MAX_AMBIGUOUS_LINES)
    return { spans, remarks: [] };
  // A function at the top level has no longer name by which the model could ask for it.
  const exact = found.filter((each) => partsOfName(each).length === splitName(symbol).length);
  const [only] = exact.length === 1 ? exact : [];
  const others = listed(found.filter((each) => each !== only).map(inBrackets), MAX_LISTED);
  return only
    ? { spans: [only.span], remarks: [`Also named so: ${others}.`] }
    : {
        spans: [],
        remarks: [
          `Several are named ${quoteLine(symbol)}: ${others}. Read one by its full name or its lines.`,
        ],
      };
}

/** Returns the declarations whose qualified names end with `symbol`. */
function named(symbol: string, declarations: readonly NamedDeclaration[]): NamedDeclaration[] {
  const wanted = splitName(symbol.trim());
  return declarations.filter((each) => partsOfName(each).slice(-wanted.length).join() === wanted.join());
}

function partsOfName({ names }: NamedDeclaration): string[] {
  return names.flatMap(splitName);
}

/** Gives the nearest names, and the lines that have the word, since it may be a field or a local function. */
function describeMissing(symbol: string, declarations: readonly NamedDeclaration[], file: FileText): string {
  const word = splitName(symbol).at(-1) ?? symbol;
  const nearest = declarations
    .map((each) => ({ each, score: similarity(word, each.names.at(-1) ?? "") }))
    .filter(({ score }) => score >= MIN_SIMILARITY)
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_NEAREST)
    .map(({ each }) => inBrackets(each));
  const pattern = wholeWord(word);
  const lines = file.lines().flatMap((line, index) => (pattern.test(line) ? [`${index + 1}`] : []));
  return [
    declarations.length > 0
      ? `Nothing is declared as ${quoteLine(symbol)}.`
      : "No outline is known for this file.",
    nearest.length > 0 && `Nearest: ${nearest.join(", ")}.`,
    lines.length > 0
      ? `${quoteLine(word)} is on line ${listed(lines, MAX_LISTED)}.`
      : `${quoteLine(word)} is nowhere in the file.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function inBrackets(declaration: NamedDeclaration): string {
  return `[${describeDeclaration(declaration)}]`;
}

/** From 0 to 1. A name that holds the other always counts as near. */
function similarity(wanted: string, name: string): number {
  const [a = "", b = ""] = [wanted, name].map((each) => each.slice(0, LONGEST_COMPARED).toLowerCase());
  const common = diffChars(a, b).reduce(
    (sum, { added, removed, count }) => sum + (added || removed ? 0 : count),
    0,
  );
  return Math.max((2 * common) / (a.length + b.length), b.includes(a) ? MIN_SIMILARITY : 0);
}
