// Tells equal lines apart by the declarations around them. It goes by indentation, so it needs no grammar.
import { indentOf, isBlank } from "./lines.ts";

/** A comment, decorator, attribute or preprocessor line. It belongs to the line below, and opens no block. */
const ANNOTATION = /^\s*([#@*]|\/[/*]|--)/;
/** At a block's own indentation, these close or continue it: `}`, `):`, `</div>`, `end`, `else:`. */
const CLOSER = /^\s*([)\]}]|<\/|\w+[:;]?\s*$)/;
const LONE_BRACE = /^\s*\{\s*$/;

/** For each line, a checksum of the lines that enclose it. `prints` are the checksums of the lines themselves. */
export function scopesOf(lines: readonly string[], prints: Uint32Array): Uint32Array {
  const scopes = new Uint32Array(lines.length);
  const open: { indent: number; scope: number }[] = [];
  let annotationsFrom = 0;
  for (const [index, line] of lines.entries()) {
    if (isBlank(line)) {
      scopes[index] = scopes[index - 1] ?? 0;
      annotationsFrom = index + 1;
      continue;
    }
    const indent = indentOf(line).length;
    const enclosing = open.findLastIndex((block) => block.indent < indent);
    const sibling = open[enclosing + 1];
    const continues = LONE_BRACE.test(line) || (open.length > enclosing + 2 && CLOSER.test(line));
    const scope = (continues ? sibling : open[enclosing])?.scope ?? 0;
    scopes[index] = scope;
    if (ANNOTATION.test(line)) continue;

    const own = scopedPrint(scope, prints[index] ?? 0);
    scopes.fill(own, annotationsFrom, index);
    annotationsFrom = index + 1;
    open.length = enclosing + 1;
    open.push({ indent, scope: own });
  }
  return scopes;
}

/** Stands for a line's text and its scope together. */
export function scopedPrint(scope: number, print: number): number {
  return (Math.imul(scope ^ (scope >>> 15), 0x9e3779b1) + print) >>> 0;
}
