// The one grammar of the lines in `changes` that are not new text. The parser, the check of a call that is still
// being sampled, the sampler, the drafter and the panel all read them here.
import type { Span } from "./lines.ts";

export type AnchoredMode = "tag" | "crc";

/** Lines in the numbering that the model saw, with the tags of the first and the last. A missing tag is empty. */
export interface Anchors extends Span {
  readonly firstTag: string;
  readonly lastTag: string;
}

/** The span is the lines that it names: none for `@0+`. It may be one that cannot be used: see `faultOf`. */
export interface Header extends Anchors {
  /** The new lines go after the span instead of in its place. */
  readonly inserts: boolean;
  /** Whatever follows on the line, where nothing should. */
  readonly rest: string;
}

/** `@copy [PATH] ANCHORS [SHIFT]`. The anchors are missing if they cannot be read. */
export interface Copy {
  readonly path?: string;
  readonly anchors?: Anchors;
  readonly shift: number;
}

export const AGAIN = "@again";
export const HEADER_FORMS = { tag: "@10:tk, @10:tk-13:jk, @13:jk+ or @0+", crc: "@10, @10-13, @13+ or @0+" };

const anchor = (name: string) => String.raw`L?(?<${name}>\d+)(?:[:#](?<${name}Tag>[a-z]{1,4})(?![a-z\d]))?`;
const RANGE = String.raw`${anchor("first")}(?: *(?<separator>[-–—,]|\.{2,3}|to) *@?${anchor("last")})?`;
const HEADER = new RegExp(
  String.raw`^(?<lead>\s*(?:@+ *)?)${RANGE}(?<plus> *\+)?(?: *@@|:$)?(?<rest>.*)$`,
  "is",
);
const COPY = new RegExp(
  String.raw`^\s*@copy +(?:(?<path>\S.*?) +)??@?${RANGE}(?: +(?<shift>[+-]\d{1,2}))?$`,
  "i",
);
/** A documentation comment may hold `@copy` too, but hardly an anchor behind it. */
const DAMAGED_COPY = /^\s*@copy\b.*\d:[a-z]{2}\b/i;
export const LONGEST_HEADER = 40;
/** Any beginning of a header becomes a whole one with one of these. */
const ENDINGS = ["", "+", "1", "a", "aa", ":aa", "1:aa"];

/** Nothing if the line is new text. It reads more than valid headers, so that a mistyped one never reaches a file. */
export function readHeader(line: string): Header | undefined {
  const groups = HEADER.exec(line.trimEnd())?.groups;
  if (!groups) return undefined;
  const { lead = "", separator, plus, rest = "" } = groups;
  const anchors = anchorsIn(groups);
  // Numbers alone are ordinary data, and so is `@2x.png`. A row of a listing is checked for among the new lines.
  const isHeader = lead.includes("@")
    ? anchors.firstTag !== "" || separator !== undefined || !rest || rest.startsWith(":")
    : anchors.firstTag.length === 2 && !rest;
  if (!isHeader) return undefined;
  // In a diff, the number after a comma is a count of lines. Only a tag shows that it is the last line.
  const isUnclear = separator === "," && !anchors.lastTag;
  return { ...anchors, inserts: Boolean(plus), rest: isUnclear ? "," : rest };
}

/** Why a header cannot be used in that mode, whatever the file holds. */
export function faultOf({ start, end, firstTag, lastTag, inserts, rest }: Header, mode: AnchoredMode) {
  const tagLength = mode === "tag" && end > 0 ? 2 : 0;
  const hasItsTags = firstTag.length === tagLength && lastTag.length === tagLength;
  if (rest || !hasItsTags || start < 0 || (end === 0 && !inserts)) return "malformed";
  return end > 0 && end <= start ? "backwards" : undefined;
}

export function readCopy(line: string): Copy | undefined {
  const groups = COPY.exec(line.trimEnd())?.groups;
  if (!groups) return DAMAGED_COPY.test(line) ? { shift: 0 } : undefined;
  return { path: groups.path, anchors: anchorsIn(groups), shift: Number(groups.shift ?? 0) };
}

export function isAgain(text: string): boolean {
  return text.trim().toLowerCase() === AGAIN;
}

/** Whether the line needs a backslash in front to be new text. */
export function isReserved(line: string): boolean {
  return isAgain(line) || readHeader(line) !== undefined || readCopy(line) !== undefined;
}

/** Whether a line that is still being written has begun as a header does. */
export function beginsHeader(line: string): boolean {
  return /^@\d/.test(line) && ENDINGS.some((ending) => readHeader(line + ending));
}

/** Whether `changes` may begin with this text, which may stop anywhere in its first line or at the end of it. */
export function mayBeginChanges(text: string, mode: AnchoredMode): boolean {
  const line = text.trimStart();
  const isWellFormed = (whole: string) => {
    const header = readHeader(whole);
    return isAgain(whole) || (header !== undefined && faultOf(header, mode) !== "malformed");
  };
  if (text.length > LONGEST_HEADER) return false;
  if (line.endsWith("\n")) return isWellFormed(line);
  return line === "" || [...ENDINGS, AGAIN.slice(line.length)].some((ending) => isWellFormed(line + ending));
}

function anchorsIn({ first, firstTag = "", last, lastTag = "" }: Partial<Record<string, string>>): Anchors {
  const end = Number(last ?? first);
  return {
    start: end === 0 && last === undefined ? 0 : Number(first) - 1,
    end,
    firstTag: firstTag.toLowerCase(),
    lastTag: (last === undefined ? firstTag : lastTag).toLowerCase(),
  };
}
