const OPENER = /"""|'''|`+|<<[-~]?\s?["']?(?<word>[A-Z_]{2,})/g;
/** An opener whose end is further away than this is taken for something else. */
const LONGEST_QUOTE = 400;

/**
 * For each line inside a string, a here-document or a code fence of several lines, the line that opens it. The
 * closing line counts as inside. This is a guess that needs no grammar.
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

/** What has to come in a later line, to close what this one leaves open. */
function closerOf(line: string): string | undefined {
  // Most lines have none of these, and this is the quickest way to tell.
  if (!/"""|'''|`|<</.test(line)) return undefined;
  let closer: string | undefined;
  for (const { 0: mark, groups } of line.matchAll(OPENER)) {
    if (closer === undefined) closer = groups?.word ?? mark;
    else if (mark === closer) closer = undefined;
  }
  return closer;
}
