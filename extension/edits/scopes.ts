// Guesses the structure of a file in any language, without a parser: which blocks enclose each line, by indentation,
// and which lines are inside a multi-line string. Equal lines in different functions are told apart by their scopes.

/** A comment, decorator, attribute or preprocessor line. It belongs to the line below, and opens no block. */
const ANNOTATION = /^\s*([#@*]|\/[/*]|--)/;
/** At a block's own indentation, these close or continue it: `}`, `):`, `</div>`, `end`, `else:`. */
const CLOSER = /^\s*([)\]}]|<\/|\w+[:;]?\s*$)/;
/** A line such as `{`, `where` or `BEGIN`, which opens the block of the declaration above it. */
const NAMELESS = /^\s*(\{|\w+)\s*$/;
/** The indentation of a line that has no text. */
const BLANK = -1;
/** The start of a multi-line string, a code fence or a here-document. */
const QUOTE_OPENER = /"""|'''|`+|<<[-~]?\s?["']?(?<word>[A-Z_]{2,})/g;
/** An opener that is not closed within this many lines is assumed not to open a string. */
const LONGEST_QUOTE = 400;

/** Returns each line's scope: a hash of the lines that enclose it, or 0 at the top level. `hashes` are those of `lines`. */
export function scopesOf(lines: readonly string[], hashes: Uint32Array): Uint32Array {
  const scopes = new Uint32Array(lines.length);
  const indents = lines.map((line) => line.search(/\S/));
  // Text in a string may stand at the margin, and is still inside the line that opens the string.
  for (const [index, opener] of quotedLines(lines))
    if (indents[index] !== BLANK) indents[index] = (indents[index] ?? 0) + (indents[opener] ?? 0) + 1;

  /** The latest line of each level of indentation, outermost first. */
  const open: { indent: number; scope: number }[] = [];
  let annotationsFrom = 0;
  indents.forEach((indent, index) => {
    if (indent === BLANK) {
      scopes[index] = scopes[index - 1] ?? 0;
      annotationsFrom = index + 1;
      return;
    }
    const line = lines[index] ?? "";
    let depth = open.length;
    while ((open[depth - 1]?.indent ?? BLANK) >= indent) depth--;
    const closesBlock = open.length > depth + 1 && CLOSER.test(line);
    // The head of a block may take several lines, as a callback after a test's name does.
    const endsHead =
      (indents[index + 1] ?? BLANK) > indent &&
      (NAMELESS.test(line) || (open.length === depth + 1 && lines[index - 1]?.endsWith(",")));
    const scope = ((closesBlock || endsHead ? open[depth] : undefined) ?? open[depth - 1])?.scope ?? 0;
    scopes[index] = scope;
    if (ANNOTATION.test(line)) return;

    const own = scopedHash(scope, hashes[index] ?? 0);
    while (annotationsFrom < index) scopes[annotationsFrom++] = own;
    annotationsFrom = index + 1;
    while (open.length > depth) open.pop();
    open.push({ indent, scope: own });
  });
  return scopes;
}

/** Combines a line's scope with the hash of its text. Journals store the result, so the formula cannot change. */
export function scopedHash(scope: number, hash: number): number {
  return (Math.imul(scope ^ (scope >>> 15), 0x9e3779b1) + hash) >>> 0;
}

/**
 * Maps the index of each line inside a multi-line string, here-document or code fence to that of the line that opens
 * it. The closing line counts as inside.
 */
export function quotedLines(lines: readonly string[]): Map<number, number> {
  const openers = new Map<number, number>();
  for (let index = 0; index < lines.length; index++) {
    const closer = closerOf(lines[index] ?? "");
    if (closer === undefined) continue;
    const length =
      lines.slice(index + 1, index + LONGEST_QUOTE).findIndex((line) => line.includes(closer)) + 1;
    for (let offset = 1; offset <= length; offset++) openers.set(index + offset, index);
    index += length;
  }
  return openers;
}

/** If the line leaves a string open, returns the text that will close it. */
function closerOf(line: string): string | undefined {
  // Most lines have none of these, and this is the quickest way to tell.
  if (!/"""|'''|`|<</.test(line)) return undefined;
  let closer: string | undefined;
  for (const { 0: mark, groups } of line.matchAll(QUOTE_OPENER)) {
    if (closer === undefined) closer = groups?.word ?? mark;
    else if (mark === closer) closer = undefined;
  }
  return closer;
}
