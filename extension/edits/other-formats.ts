// Models write new lines in other agents' formats too: diffs, SEARCH/REPLACE blocks and code fences. Where such lines
// have only one meaning, they are converted here. What is left of a format is caught by the checks in edit-checks.ts.
import { FENCE, REPLACE, SEARCH } from "./edit-checks.ts";
import type { FileKind } from "./file-kinds.ts";
import type { FileText } from "./file-text.ts";
import type { Hunk } from "./hunks.ts";
import { areEqual, indentOf, isBlank } from "./lines.ts";
import { quotedLines } from "./scopes.ts";

interface Conversion {
  /** Completes the sentence "The new lines were read as …". */
  readonly format: string;
  /** Returns the lines that were meant to replace `old`, or undefined if `lines` are not in this format. */
  convert(lines: readonly string[], old: string[], file: FileText, kind: FileKind): string[] | undefined;
}

/** In order from the outermost format to the innermost, since one may wrap another. */
const CONVERSIONS: Conversion[] = [
  {
    format: "the text inside a code fence",
    convert(lines, _old, file, kind) {
      const last = lines.findLastIndex((line) => !isBlank(line));
      const fences = lines.flatMap((line, index) => (FENCE.test(line) ? index : []));
      const isWrapped = fences.length === 2 && fences[0] === 0 && fences[1] === last;
      const isSource = kind === "code" || kind === "markup";
      return isWrapped && isSource && !file.hasLine(FENCE) ? lines.slice(1, last) : undefined;
    },
  },
  {
    format: "the text before *** End Patch",
    convert(lines, _old, file) {
      const end = /^\*{3} End Patch\s*$/;
      const last = lines.findLastIndex((line) => !isBlank(line));
      const isStray = end.test(lines[last] ?? "") && !lines.some((line) => line.startsWith("*** Begin"));
      return isStray && last > 0 && !file.hasLine(end) ? lines.slice(0, last) : undefined;
    },
  },
  {
    format: "a SEARCH/REPLACE block",
    convert(lines, old) {
      const divider = old.length + 1;
      const isBlock = SEARCH.test(lines[0] ?? "") && /^={5,}$/.test(lines[divider] ?? "");
      const isWhole = lines.findIndex((line) => REPLACE.test(line)) === lines.length - 1;
      return isBlock && isWhole && areEqual(lines.slice(1, divider), old)
        ? lines.slice(divider + 1, -1)
        : undefined;
    },
  },
  {
    format: "a diff",
    convert(lines, old, file, kind) {
      if (!lines.every((line) => /^[-+ ]|^$/.test(line)) || !lines.some((line) => line.startsWith("+")))
        return;
      const side = (without: string, width: number) =>
        lines.filter((line) => !line.startsWith(without)).map((line) => line.slice(width));
      if (lines.some((line) => /^[- ]/.test(line))) {
        // The signs may have a space after them.
        const width = [1, 2].find((each) => areEqual(side("+", each), old));
        return width === undefined ? undefined : side("-", width);
      }
      // With no old lines to compare, only the indentation tells whether a space belongs to the sign.
      const added = side("-", 1);
      const isClear = /^(\t*|( {2})*)$/.test(indentOf(added.find((line) => !isBlank(line)) ?? ""));
      const hasOperator = lines.some((line) => /^\+[-+=]/.test(line));
      return kind === "code" && isClear && !hasOperator && !file.hasLine(/^\+/) ? added : undefined;
    },
  },
];

/** Returns the hunk that the model meant, and a remark for the model about each format that was converted. */
export function convertOtherFormats(
  hunk: Hunk,
  file: FileText,
  kind: FileKind,
): { hunk: Hunk; remarks: string[] } {
  const old = file.linesIn(hunk);
  const remarks: string[] = [];
  let { lines } = hunk;
  // In a patch file or a multi-line string, any of these formats may be the real text.
  const mayHoldAnything = () => kind === "patch" || quotedLines(file.lines()).has(hunk.start);
  for (const conversion of CONVERSIONS) {
    const meant = conversion.convert(lines, old, file, kind);
    if (!meant || mayHoldAnything()) continue;
    remarks.push(`The new lines were read as ${conversion.format}. Next time, send the text alone.`);
    lines = meant;
  }
  return { hunk: { ...hunk, lines }, remarks };
}
