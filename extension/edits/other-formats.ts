// Models write new lines in the formats of other agents too: diffs, SEARCH/REPLACE blocks, code fences, rows of a
// listing. Where that has one meaning it is taken. Otherwise the edit is doubted, so that it is never written unasked.
import type { Subject } from "./anchored.ts";
import type { FileKind } from "./file-kinds.ts";
import type { FileText } from "./file-text.ts";
import type { Edited, Hunk } from "./hunks.ts";
import { areEqual, indentOf, indicesOf, isBlank } from "./lines.ts";
import { cut } from "./listing.ts";
import type { EditMode } from "./modes.ts";
import { Refusal } from "./refusal.ts";

const FENCE = /^(```|~~~)/;
const SEARCH = /^\s*[<-]{5,} ?SEARCH\b/;
const REPLACE = /^\s*[>+]{5,} ?REPLACE\b/;
const TAG_PREFIX = /^(?<number>\d+):(?<tag>[a-z]{2})(?:[ |]|$)/;
const NUMBER_PREFIX = /^(?<number>\d+) /;
const LONGEST_QUOTE = 60;

interface Reading {
  /** As in "Read as …". */
  readonly format: string;
  /** The lines that were meant, or nothing if these are not in the format. */
  read(
    lines: readonly string[],
    old: readonly string[],
    file: FileText,
    kind: FileKind,
  ): string[] | undefined;
}

/** From the outermost in, since one may wrap another. */
const READINGS: Reading[] = [
  {
    format: "the text inside a code fence",
    read(lines, _old, file, kind) {
      const last = lines.findLastIndex((line) => !isBlank(line));
      const fences = lines.flatMap((line, index) => (FENCE.test(line) ? index : []));
      const isWrapped = fences.length === 2 && fences[0] === 0 && fences[1] === last;
      const isSource = kind === "code" || kind === "markup";
      return isWrapped && isSource && !hasLine(file, FENCE) ? lines.slice(1, last) : undefined;
    },
  },
  {
    format: "the text before *** End Patch",
    read(lines, _old, file) {
      const end = /^\*{3} End Patch\s*$/;
      const last = lines.findLastIndex((line) => !isBlank(line));
      const isStray = end.test(lines[last] ?? "") && !lines.some((line) => line.startsWith("*** Begin"));
      return isStray && last > 0 && !hasLine(file, end) ? lines.slice(0, last) : undefined;
    },
  },
  {
    format: "a SEARCH/REPLACE block",
    read(lines, old) {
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
    read(lines, old, file, kind) {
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
      return kind === "code" && isClear && !hasLine(file, /^\+/) ? added : undefined;
    },
  },
];

/** Lines that belong to an edit format or to a tool call, and the kinds of file in which they are ordinary. */
const MARKUP: [what: string, pattern: RegExp, ordinaryIn: FileKind[]][] = [
  ["a SEARCH/REPLACE marker", new RegExp(`${SEARCH.source}|${REPLACE.source}|^(<{7}|>{7})( |$)`), ["patch"]],
  [
    "a line of a patch",
    /^(\*{3} (Begin|End|Update|Add|Delete) (Patch|File|of File)|@@( |$)|diff --git |\+{3} )/,
    ["patch"],
  ],
  ["a line of a diff", /^\+(?!\+\w| *\d| \()/, ["patch", "prose"]],
  ["a line of a diff", /^\+(?![+\d]| \S)/, ["patch", "code", "markup", "other"]],
  ["a code fence", FENCE, ["patch", "prose"]],
  ["a row of a listing", /^\s*\d+([:#][a-z\d]{2,4}\||→)|^\d+:(?![ap]m)[a-z]{2} /i, ["patch"]],
  [
    "the markup of a tool call",
    /^\s*<\/?(tool_(call|response|result)s?>|(function|parameter)=|｜DSML｜)|<\/?｜DSML｜\w+[ >]/,
    [],
  ],
  [
    "a tag around the new text",
    /^\s*<\/?(old|new|search|replace|changes?|content|code|edit|diff|patch|hunk|parameter|function|invoke)(_\w+)?>\s*$/,
    ["markup", "prose", "patch"],
  ],
];

/** The hunk that the model meant, with a remark for each format that it had to be read in. */
export function readAsMeant(hunk: Hunk, file: FileText, kind: FileKind): { hunk: Hunk; remarks: string[] } {
  const old = indicesOf(hunk).map((index) => file.line(index) ?? "");
  const remarks: string[] = [];
  let { lines } = hunk;
  for (const reading of kind === "patch" ? [] : READINGS) {
    const meant = reading.read(lines, old, file, kind);
    if (meant) remarks.push(`The new lines were read as ${reading.format}. Next time, send the text alone.`);
    lines = meant ?? lines;
  }
  return { hunk: { ...hunk, lines }, remarks };
}

/** A doubt about the first added line that looks like markup, in a file that had no such line. */
export function doubtMarkup(
  before: FileText,
  { file, differences }: Edited,
  kind: FileKind,
): string | undefined {
  const quoted = kind === "prose" ? linesInFences(file) : undefined;
  const added = differences.flatMap(({ after }) => indicesOf(after)).filter((index) => !quoted?.has(index));
  const doubt = (index: number, what: string) =>
    `Line ${index + 1} would be "${cut(file.line(index) ?? "", LONGEST_QUOTE)}", which looks like ${what}. New lines are the file's text alone.`;

  for (const [what, pattern, ordinaryIn] of MARKUP) {
    const index = ordinaryIn.includes(kind)
      ? undefined
      : added.find((at) => pattern.test(file.line(at) ?? ""));
    if (index !== undefined && !hasLine(before, pattern)) return doubt(index, what);
  }
  if (kind === "patch") return undefined;
  // A list item has a space after its sign, so that is no old line with a minus in front.
  const minus = added.filter((index) => /^-(?![-\d]| \S)./.test(file.line(index) ?? ""));
  const old = new Set(minus.length > 0 ? before.lines() : []);
  const index = minus.find((at) => old.has(file.line(at)?.slice(1) ?? ""));
  return index === undefined ? undefined : doubt(index, "a line of a diff");
}

/** Refuses new lines that still carry the `LINE:TAG` or `LINE` that a read put before them. */
export function refusePastedPrefixes(hunk: Hunk, { file, memory }: Subject, mode: EditMode): void {
  const prefix = mode === "tag" ? TAG_PREFIX : NUMBER_PREFIX;
  const isCopied = (line: string) => {
    const { number, tag } = prefix.exec(line)?.groups ?? {};
    if (number === undefined) return false;
    const index = Number(number) - 1;
    if (tag !== undefined) return memory.hasShownAnchor(index, tag);
    return Boolean(file.line(index)?.trim()) && line === `${number} ${file.line(index)}`;
  };
  const pasted =
    hunk.lines.find(isCopied) ?? (looksLikeListing(hunk, file, prefix) ? hunk.lines[0] : undefined);
  if (pasted === undefined) return;
  throw new Refusal(
    `The new line "${pasted.slice(0, LONGEST_QUOTE)}" begins with a line number from a read. Send the text alone.`,
  );
}

/** Whether all new lines count up from the hunk's own place, in a file whose own lines have no such prefix. */
function looksLikeListing({ start, end, lines }: Hunk, file: FileText, prefix: RegExp): boolean {
  // Bare numbers are ordinary data on a single line, and where no listing could have put them.
  if (prefix === NUMBER_PREFIX && (lines.length < 2 || start === end)) return false;
  if ([start - 1, start, end].some((index) => prefix.test(file.line(index) ?? ""))) return false;
  return lines.every((line, offset) => Number(prefix.exec(line)?.groups?.number) === start + offset + 1);
}

function hasLine(file: FileText, pattern: RegExp): boolean {
  return file.lines().some((line) => pattern.test(line));
}

function linesInFences(file: FileText): Set<number> {
  const inside = new Set<number>();
  let isOpen = false;
  for (const [index, line] of file.linesWithEndings.entries()) {
    if (FENCE.test(line.trimStart())) isOpen = !isOpen;
    else if (isOpen) inside.add(index);
  }
  return inside;
}
