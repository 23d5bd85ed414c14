// Doubts an edit that breaks a file's syntax. A grammar may be older than the language, so it never has the last word.
import type { FileText } from "../../edits/file-text.ts";
import type { Edited } from "../../edits/hunks.ts";
import type { Span } from "../../edits/lines.ts";
import { indicesOf, isBlank, isTrivial, linesAt, merged, overlap, widened } from "../../edits/lines.ts";
import { cut } from "../../edits/listing.ts";
import { declarationsIn } from "./declarations.ts";
import { faultsIn } from "./faults.ts";
import type { Grammar } from "./grammars.ts";

/** In characters. Hardly any file that is longer was written by hand. */
const LONGEST_CHECKED = 2_000_000;
const CONTEXT_LINES = 2;
const LONGEST_QUOTE = 120;
/** At the left margin, a line that begins with none of these begins a statement of the file itself. */
const GOES_ON = /^([\s)\]{}#/*]|$|(end|else|elif|except|finally|fi|done|esac|where)\b)/;
/** A declaration under one of these may well have a twin, as for another platform. */
const ATTRIBUTE = /^\s*[#@[]/;
/** These name nothing, have their parameters on the next line, or are made to be opened again. */
const MAY_RECUR = /^\w+ *\{?$|[(,]$|^(impl|namespace|module|func init)\b|\b(partial|interface)\b/;

export function doubtSyntax(before: FileText, edited: Edited, grammar: Grammar): string | undefined {
  if (edited.file.text.length > LONGEST_CHECKED || isBlank(edited.file.text)) return undefined;
  const lines = edited.file.lines();
  return doubtNewFault(before, edited, lines, grammar) ?? doubtSecondDeclaration(edited, lines, grammar);
}

function doubtNewFault(before: FileText, { differences }: Edited, lines: string[], grammar: Grammar) {
  const changed = differences.map(({ after }) => after);
  // Nearly every edit is sound, and the statements that it touches show that far sooner than the whole file.
  // PHP is the exception, since without its opening tag anything is valid.
  const touched = statementsAround(changed, lines).flatMap((span) => linesAt(span, lines));
  if (grammar.name !== "php" && !faultsIn(touched, grammar)?.length) return undefined;

  const faults = faultsIn(lines, grammar) ?? [];
  if (faults.length === 0) return undefined;
  const oldLines = before.lines();
  const oldFaults = isBlank(before.text) ? [] : faultsIn(oldLines, grammar);
  if (!oldFaults || oldFaults.length >= faults.length) return undefined;
  // Where a statement was already broken, the count of its errors says nothing about the edit.
  const oldStatements = statementsAround(
    differences.map((each) => each.before),
    oldLines,
  );
  if (oldFaults.some((fault) => oldStatements.some((span) => overlap(span, fault)))) return undefined;

  const known = new Set(oldFaults.map(({ start }) => oldLines[start]));
  const fault = faults.find(({ start }) => !known.has(lines[start])) ?? faults[0];
  if (!fault) return undefined;
  // An error that spans many lines is best shown where the edit is.
  const inside = changed.find(({ start }) => fault.start < start && start < fault.end);
  const line = Math.min(inside?.start ?? fault.start, lines.length - 1);
  const excerpt = linesAt(widened({ start: line, end: line + 1 }, CONTEXT_LINES, lines.length), lines);
  const rows = excerpt.map((text) => `> ${cut(text, LONGEST_QUOTE)}`);
  return [
    `This would leave ${fault.what} at line ${line + 1}. Around it, the file would read:`,
    ...rows,
  ].join("\n");
}

/** The mark of a declaration that was inserted where it should have replaced the old one. */
function doubtSecondDeclaration({ file, differences }: Edited, lines: string[], grammar: Grammar) {
  const twins = differences
    .flatMap(({ after }) => indicesOf(after))
    .filter((index) => !isTrivial(lines[index] ?? ""))
    .filter((index) => file.onlyPlaceOf(file.scopedPrint(index) ?? 0) === undefined);
  if (twins.length === 0) return undefined;
  const declared = declarationsIn(lines, grammar)
    .map(({ line }) => line)
    .filter((line) => !ATTRIBUTE.test(lines[line - 1] ?? ""));
  for (const line of declared.filter((each) => twins.includes(each))) {
    const other = declared.find((each) => each !== line && file.scopedPrint(each) === file.scopedPrint(line));
    const text = lines[line]?.trim() ?? "";
    if (other !== undefined && !MAY_RECUR.test(text) && grammar.name !== "css")
      return `"${cut(text, LONGEST_QUOTE)}" would be declared twice, at lines ${Math.min(line, other) + 1} and ${Math.max(line, other) + 1}. To change it, replace its old lines.`;
  }
  return undefined;
}

/** The top-level statements that the spans lie in or next to. */
function statementsAround(spans: readonly Span[], lines: readonly string[]): Span[] {
  let covered = 0;
  return merged(
    spans.map((span) => {
      let [start, end] = [Math.max(0, span.start - 1), Math.max(span.end, covered)];
      while (start > covered && GOES_ON.test(lines[start] ?? "")) start--;
      while (end < lines.length && GOES_ON.test(lines[end] ?? "")) end++;
      covered = end;
      return { start, end };
    }),
  );
}
