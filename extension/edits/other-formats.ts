// Models write new lines in the formats of other agents too: diffs, SEARCH/REPLACE blocks, code fences, rows of a
// listing. Where that has one meaning it is taken. Otherwise the edit is doubted, so that it is never written unasked.
import type { Subject } from "./anchored.ts";
import type { FileKind } from "./file-kinds.ts";
import type { FileText } from "./file-text.ts";
import { AGAIN, LONGEST_HEADER, readCopy } from "./headers.ts";
import type { Edited, Hunk } from "./hunks.ts";
import { areEqual, indentOf, indicesOf, isBlank } from "./lines.ts";
import { quoted } from "./listing.ts";
import type { EditMode } from "./modes.ts";
import { quotedLines } from "./quoted-lines.ts";
import { Refusal } from "./refusal.ts";

const FENCE = /^(```|~~~)/;
const SEARCH = /^\s*[<-]{5,} ?SEARCH\b/;
const REPLACE = /^\s*[>+]{5,} ?REPLACE\b/;
const TAG_PREFIX = /^(?<number>\d+):(?<tag>[a-z]{2})(?:[ |]|$)/;
const NUMBER_PREFIX = /^(?<number>\d+) /;
const ANY_ANCHOR = /(?<!\d)(\d+)\W{0,2}([a-z]{2})\b/g;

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
      const hasOperator = lines.some((line) => /^\+[-+=]/.test(line));
      return kind === "code" && isClear && !hasOperator && !hasLine(file, /^\+/) ? added : undefined;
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
  ["a line of a diff", /^\+(?![-+=]| *\d| \()/, ["patch", "prose"]],
  ["a line of a diff", /^\+(?![-+=\d]| \S)/, ["patch", "code", "markup", "other"]],
  ["a code fence", FENCE, ["patch", "prose"]],
  ["a row of a listing", /^\s*\d+([:#][a-z\d]{2,4}\||→)|^\d+:(?![ap]m)[a-z]{2} /i, ["patch"]],
  [
    "the markup of a tool call",
    /^\s*<\/?(tool_(call|response|result)s?>|(function|parameter)=|｜DSML｜)|<\/?｜DSML｜\w+[ >]/,
    [],
  ],
  [
    "a tag around the new text",
    /^\s*<\/?(old|new|search|replace|changes?|content|edit|diff|patch|hunk|parameter|function|invoke)(_\w+)?>\s*$/,
    ["markup", "prose", "patch"],
  ],
];

/** The hunk that the model meant, with a remark for each format that it had to be read in. */
export function readAsMeant(hunk: Hunk, file: FileText, kind: FileKind): { hunk: Hunk; remarks: string[] } {
  const old = file.linesIn(hunk);
  const remarks: string[] = [];
  let { lines } = hunk;
  // A patch, or a string of several lines, may hold any of these as its text.
  const mayHoldAnything = () => kind === "patch" || quotedLines(file.lines()).has(hunk.start);
  for (const reading of READINGS) {
    const meant = reading.read(lines, old, file, kind);
    if (!meant || mayHoldAnything()) continue;
    remarks.push(`The new lines were read as ${reading.format}. Next time, send the text alone.`);
    lines = meant;
  }
  return { hunk: { ...hunk, lines }, remarks };
}

/** A doubt about the first added line that looks like markup, in a file that had no such line. */
export function doubtMarkup(
  before: FileText,
  { file, differences }: Edited,
  kind: FileKind,
): string | undefined {
  const added = differences.flatMap(({ after }) => indicesOf(after));
  let openers: Map<number, number> | undefined;
  // Code may quote anything in a string, and prose in a fence.
  const isQuoted = (index: number) => {
    const opener = (openers ??= quotedLines(file.lines())).get(index);
    return opener !== undefined && (kind === "prose" || !FENCE.test(file.line(opener) ?? ""));
  };
  const doubt = (index: number, what: string) =>
    `Line ${index + 1} would be ${quoted(file.line(index) ?? "")}, which looks like ${what}. New lines are the file's text alone.`;

  for (const [what, pattern, ordinaryIn] of MARKUP) {
    const index = ordinaryIn.includes(kind)
      ? undefined
      : added.find((at) => pattern.test(file.line(at) ?? "") && !isQuoted(at));
    if (index !== undefined && !hasLine(before, pattern)) return doubt(index, what);
  }
  if (kind === "patch") return undefined;
  // A list item has a space after its sign, so that is no old line with a minus in front.
  const minus = added.filter((index) => /^-(?![-\d]| \S)./.test(file.line(index) ?? ""));
  const old = new Set(minus.length > 0 ? before.lines() : []);
  const index = minus.find((at) => old.has(file.line(at)?.slice(1) ?? "") && !isQuoted(at));
  return index === undefined ? undefined : doubt(index, "a line of a diff");
}

/**
 * A doubt about the first added line that is meant for us, however it is spelled and whichever tool it came through:
 * it has an anchor that the model was shown, or is a header of numbers alone.
 */
export function doubtStrayHeader(
  edited: Edited,
  { file: before, memory }: Subject,
  mode: EditMode,
): string | undefined {
  const hasAnchor = (line: string) =>
    [...line.matchAll(ANY_ANCHOR)].some(([, number, tag = ""]) =>
      memory.hasShownAnchor(Number(number) - 1, tag),
    );
  const isHeader = (line: string) => {
    if (line.startsWith(AGAIN) || readCopy(line)) return !before.text.includes(line);
    if (mode === "crc") return /^\d+(-\d+|\+)$/.test(line) && !hasLine(before, /^\d+[-+]/);
    return (
      mode === "tag" && /^\W{0,3}@|^\d+:[a-z]{2}-/.test(line) && hasAnchor(line.slice(0, LONGEST_HEADER))
    );
  };
  const index = edited.differences
    .flatMap(({ after }) => indicesOf(after))
    .find((at) => isHeader(edited.file.line(at)?.trim() ?? ""));
  if (index === undefined) return undefined;
  return `Line ${index + 1} would be ${quoted(edited.file.line(index) ?? "")}, which looks like a header. Headers and @copy work only in edit's changes, spelled as its description says.`;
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
    `The new line ${quoted(pasted)} begins with a line number from a read. Send the text alone.`,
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
