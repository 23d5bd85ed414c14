// Tells equal lines apart by the declarations around them. It goes by indentation, so it needs no grammar.
import { quotedLines } from "./quoted-lines.ts";

/** A comment, decorator, attribute or preprocessor line. It belongs to the line below, and opens no block. */
const ANNOTATION = /^\s*([#@*]|\/[/*]|--)/;
/** At a block's own indentation, these close or continue it: `}`, `):`, `</div>`, `end`, `else:`. */
const CLOSER = /^\s*([)\]}]|<\/|\w+[:;]?\s*$)/;
/** These say nothing of whose block they open: `{`, `where`, `BEGIN`. */
const NAMELESS = /^\s*(\{|\w+)\s*$/;
/** The indentation of a line that has no text. */
const BLANK = -1;

/** For each line, a checksum of the lines that enclose it. `prints` are the checksums of the lines themselves. */
export function scopesOf(lines: readonly string[], prints: Uint32Array): Uint32Array {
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

    const own = scopedPrint(scope, prints[index] ?? 0);
    while (annotationsFrom < index) scopes[annotationsFrom++] = own;
    annotationsFrom = index + 1;
    while (open.length > depth) open.pop();
    open.push({ indent, scope: own });
  });
  return scopes;
}

/** Stands for a line's text and its scope together. */
export function scopedPrint(scope: number, print: number): number {
  return (Math.imul(scope ^ (scope >>> 15), 0x9e3779b1) + print) >>> 0;
}
