// Applies hunks to a file, and describes the result.
import { type Difference, differences } from "./differences.ts";
import { FileText } from "./file-text.ts";
import {
  endingOf,
  indicesOf,
  lengthOf,
  replaceSpans,
  separateLines,
  shiftSpan,
  type Span,
  usualEnding,
  withoutEnding,
} from "./lines.ts";

/** New lines, without endings, that replace a span of the file's current text. Every kind of edit becomes hunks. */
export interface Hunk extends Span {
  readonly lines: readonly string[];
  /** A missing final newline stays missing unless the last hunk asks for one. */
  readonly addsFinalNewline?: boolean;
}

export interface EditOutcome {
  readonly file: FileText;
  /** The span of each hunk's lines in the edited file. */
  readonly hunkSpans: readonly Span[];
  /** The lines that really changed, which leaves out those that a hunk only repeats. */
  readonly differences: readonly Difference[];
}

/** The line endings of a text that replaces a whole file. */
export interface LineEndings {
  /** Used only if the old file has no line ending to follow. */
  readonly ending: string;
  readonly finalNewline: boolean;
}

/** Applies hunks that are in order and do not overlap. New lines end as their neighbours do. */
export function applyHunks(file: FileText, hunks: readonly Hunk[], wanted?: LineEndings): EditOutcome {
  const old = file.linesWithEndings;
  const usual = usualEnding([old[0] ?? "", wanted?.ending ?? ""]);
  const hunkSpans: Span[] = [];
  const changed: Difference[] = [];
  const replacements: Hunk[] = [];
  let growth = 0;
  for (const { start, end, lines } of hunks) {
    hunkSpans.push({ start: start + growth, end: start + growth + lines.length });
    for (const { before, after } of differences(old.slice(start, end).map(withoutEnding), lines)) {
      const span = shiftSpan(before, start);
      const ending = endingOf(old[span.start] ?? "") || endingOf(old[span.start - 1] ?? "") || usual;
      replacements.push({ ...span, lines: lines.slice(after.start, after.end).map((line) => line + ending) });
      changed.push({ before: span, after: shiftSpan(after, start + growth) });
    }
    growth += lines.length - (end - start);
  }

  const lines = separateLines(replaceSpans(old, replacements));
  const last = lines.pop();
  if (last !== undefined) {
    const bare = withoutEnding(last);
    const asked = wanted?.finalNewline ?? hunks.at(-1)?.addsFinalNewline;
    // An empty line exists only through its ending.
    const ended = (asked ?? endingOf(old.at(-1) ?? "\n") !== "") || bare === "";
    lines.push(ended ? bare + (endingOf(last) || usual) : bare);
  }
  return { file: new FileText(lines.join("")), hunkSpans, differences: changed };
}

/** Returns the lines that an edit added or changed, with their indices in the edited file. */
export function addedLines({ file, differences }: EditOutcome): { index: number; text: string }[] {
  return differences
    .flatMap(({ after }) => indicesOf(after))
    .map((index) => ({ index, text: file.line(index) ?? "" }));
}

/** Counts the added and removed lines, as in `+3 -1`. */
export function formatLineCounts({ differences }: EditOutcome): string {
  const total = (side: keyof Difference) => differences.reduce((sum, each) => sum + lengthOf(each[side]), 0);
  return `+${total("after")} -${total("before")}`;
}

/** The hunks of a unified diff, without context. */
export function unifiedDiff(old: FileText, { file, differences }: EditOutcome): string {
  const range = (span: Span) => `${span.start + Math.min(1, lengthOf(span))},${lengthOf(span)}`;
  const rows = (sign: string, of: FileText, span: Span) => of.linesIn(span).map((line) => sign + line);
  return differences
    .flatMap(({ before, after }) => [
      `@@ -${range(before)} +${range(after)} @@`,
      ...rows("-", old, before),
      ...rows("+", file, after),
    ])
    .join("\n");
}
