/** Lines `start` up to but not including `end`, counted from 0. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Matches a path with lines after it, as in `a.js:10-12`, and gives the path, the first line and the last. */
export const LINES_IN_PATH = /^(.+?)(?::|#L)(\d+)(?:-L?(\d+)|:\d+)?$/;

/** Splits where VS Code does. Each line keeps its ending, so joining them gives the text back. */
export function splitLines(text: string): string[] {
  return text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
}

export function endingOf(line: string): string {
  if (line.endsWith("\n")) return line.endsWith("\r\n") ? "\r\n" : "\n";
  return line.endsWith("\r") ? "\r" : "";
}

export function withoutEnding(line: string): string {
  return line.slice(0, line.length - endingOf(line).length);
}

/**
 * Fixes line endings so that joining the lines and splitting them again gives as many lines. Each line but the last
 * gets an ending, and an empty line after a CR gets CRLF, since a bare LF would merge with that CR.
 */
export function separateLines(lines: readonly string[], usual = usualEnding(lines)): string[] {
  return lines.map((line, index) => {
    if (line === "\n" && lines[index - 1]?.endsWith("\r")) return "\r\n";
    return index < lines.length - 1 && endingOf(line) === "" ? line + usual : line;
  });
}

/** Returns the first line ending among these lines, or LF if they have none. */
export function usualEnding(lines: readonly string[]): string {
  return endingOf(lines.find(endingOf) ?? "\n");
}

export function isBlank(line: string): boolean {
  return line.trim() === "";
}

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

/** Whether a line holds no more than brackets and separators. */
export function isTrivial(line: string): boolean {
  return !/[^\s()[\]{};,]/.test(line);
}

export function areEqual(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((line, index) => line === b[index]);
}

export function linesAt({ start, end }: Span, lines: readonly string[]): string[] {
  return lines.slice(start, end);
}

/** An empty span overlaps only one that has lines on both of its sides. */
export function overlap(a: Span, b: Span): boolean {
  return a.start < b.end && b.start < a.end;
}

export function lengthOf({ start, end }: Span): number {
  return end - start;
}

export function shiftSpan({ start, end }: Span, by: number): Span {
  return { start: start + by, end: end + by };
}

export function indicesOf({ start, end }: Span): number[] {
  return Array.from({ length: Math.max(0, end - start) }, (_, offset) => start + offset);
}

export function widenSpan({ start, end }: Span, by: number, lineCount: number): Span {
  return { start: Math.max(0, Math.min(start, lineCount) - by), end: Math.min(lineCount, end + by) };
}

/** Sorts spans, joins those that overlap or touch, and drops empty ones. */
export function mergeSpans(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    if (span.start >= span.end) continue;
    const last = result.at(-1);
    if (!last || span.start > last.end) result.push({ start: span.start, end: span.end });
    else result[result.length - 1] = { start: last.start, end: Math.max(last.end, span.end) };
  }
  return result;
}

/** Returns `lines` with each span replaced. The replacements must be in order and must not overlap. */
export function replaceSpans(
  lines: readonly string[],
  replacements: readonly (Span & { readonly lines: readonly string[] })[],
): string[] {
  const result: string[] = [];
  // Spreading the lines into `push` would overflow the stack for a long file.
  const take = (part: readonly string[]) => {
    for (const line of part) result.push(line);
  };
  let done = 0;
  for (const replacement of replacements) {
    take(lines.slice(done, replacement.start));
    take(replacement.lines);
    done = replacement.end;
  }
  take(lines.slice(done));
  return result;
}
