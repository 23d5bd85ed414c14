// The one grammar of anchors and hunk headers. An anchor names a line by its number and, in `tag` mode, by two letters
// that come from its text (`10:tk`). A listing puts one before each line, and a header (`@10:tk-13:jk`) says which lines
// a hunk replaces. The parser, the edit checks, the sampler, the drafter and the panel all read them through this file.
import type { Span } from "./lines.ts";

export type AnchoredMode = "tag" | "crc";

/** A range of lines in the numbering that the model saw, with the tags of its first and last. A missing tag is empty. */
export interface Anchors extends Span {
  readonly firstTag: string;
  readonly lastTag: string;
}

/** A header as it was written, which may be invalid: `headerProblem` tells. `@0+` has an empty span. */
export interface HunkHeader extends Anchors {
  /** The new lines go after the span instead of in its place. */
  readonly inserts: boolean;
  /** Any further text on the line, which makes the header invalid. */
  readonly rest: string;
}

/** A line `@copy [PATH] ANCHORS [SHIFT]`, where the shift changes the indentation. `anchors` is missing if malformed. */
export interface CopyDirective {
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
/** A malformed `@copy`. Documentation comments use that word too, so it counts only if an anchor follows. */
const DAMAGED_COPY = /^\s*@copy\b.*\d:[a-z]{2}\b/i;
export const LONGEST_HEADER = 40;
/** Appending one of these turns any beginning of a header into a whole header. */
const COMPLETIONS = ["", "+", "1", "a", "aa", ":aa", "1:aa"];

/** Matches each row of a listing. Its groups are the anchor and the line's text. */
export const LISTING_ROWS = /^(\d+(?::[a-z]{2})?) (.*)$/gm;
/** A row of any agent's listing, such as `10:tk `, `10#a3f|` or `10→`. A time such as `10:am` is not one. */
export const ANY_LISTING_ROW = /^\s*\d+([:#][a-z\d]{2,4}\||→)|^\d+:(?![ap]m)[a-z]{2} /i;

/** The anchor of a line, whose index counts from 0. */
export function formatAnchor(index: number, tag: string): string {
  return tag ? `${index + 1}:${tag}` : `${index + 1}`;
}

/** Reads the anchor at the start of a line that the model may have copied from a listing. */
export function readListingPrefix(
  line: string,
  hasTags: boolean,
): { index: number; tag?: string } | undefined {
  const [, number, tag] = (hasTags ? /^(\d+):([a-z]{2})(?:[ |]|$)/ : /^(\d+) /).exec(line) ?? [];
  return number === undefined ? undefined : { index: Number(number) - 1, tag };
}

/** Returns the anchors, however they are punctuated, in a line that begins roughly as a `tag` header does. */
export function anchorsInDamagedHeader(line: string): { index: number; tag: string }[] {
  if (!/^\W{0,3}@|^\d+:[a-z]{2}-/.test(line)) return [];
  const matches = line.slice(0, LONGEST_HEADER).matchAll(/(?<!\d)(\d+)\W{0,2}([a-z]{2})\b/g);
  return Array.from(matches, ([, number, tag = ""]) => ({ index: Number(number) - 1, tag }));
}

/** Whether a line is a `crc` header without its `@`, in a file that has no lines such as `10-13` of its own. */
export function isBareCrcHeader(line: string, fileHas: (pattern: RegExp) => boolean): boolean {
  return /^\d+(-\d+|\+)$/.test(line) && !fileHas(/^\d+[-+]/);
}

/** Whether a line starts exactly as the tool's description spells a header. */
export function startsLikeHeader(line: string): boolean {
  return /^@\d/.test(line);
}

/** Returns undefined if the line is new text. Mistyped headers are read too, so that they never end up in a file. */
export function readHeader(line: string): HunkHeader | undefined {
  const groups = HEADER.exec(line.trimEnd())?.groups;
  if (!groups) return undefined;
  const { lead = "", separator, plus, rest = "" } = groups;
  const anchors = anchorsIn(groups);
  // Bare numbers and `@2x.png` are ordinary text. So is a pasted row of a listing, which a later check refuses.
  const isHeader = lead.includes("@")
    ? anchors.firstTag !== "" || separator !== undefined || !rest || rest.startsWith(":")
    : anchors.firstTag.length === 2 && !rest;
  if (!isHeader) return undefined;
  // In a diff, the number after a comma is a count of lines. Only a tag shows that it is the last line.
  const isUnclear = separator === "," && !anchors.lastTag;
  return { ...anchors, inserts: Boolean(plus), rest: isUnclear ? "," : rest };
}

/** Returns why a header is invalid in this mode, whatever the file holds, or undefined if it is valid. */
export function headerProblem(
  { start, end, firstTag, lastTag, inserts, rest }: HunkHeader,
  mode: AnchoredMode,
) {
  const tagLength = mode === "tag" && end > 0 ? 2 : 0;
  const hasItsTags = firstTag.length === tagLength && lastTag.length === tagLength;
  if (rest || !hasItsTags || start < 0 || (end === 0 && !inserts)) return "malformed";
  return end > 0 && end <= start ? "backwards" : undefined;
}

export function readCopy(line: string): CopyDirective | undefined {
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

/** Whether a line that is still being sampled can become a header. */
export function beginsHeader(line: string): boolean {
  return startsLikeHeader(line) && COMPLETIONS.some((ending) => readHeader(line + ending));
}

/** Whether `changes` may begin with this text, which may stop anywhere in its first line or at the end of it. */
export function mayBeginChanges(text: string, mode: AnchoredMode): boolean {
  const line = text.trimStart();
  const isWellFormed = (whole: string) => {
    const header = readHeader(whole);
    return isAgain(whole) || (header !== undefined && headerProblem(header, mode) !== "malformed");
  };
  if (text.length > LONGEST_HEADER) return false;
  if (line.endsWith("\n")) return isWellFormed(line);
  return (
    line === "" || [...COMPLETIONS, AGAIN.slice(line.length)].some((ending) => isWellFormed(line + ending))
  );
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
