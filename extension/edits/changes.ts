// The `changes` argument of the `tag` and `crc` modes: header lines, each followed by its new lines.
import type { Span } from "./lines.ts";
import { splitLines, withoutEnding } from "./lines.ts";
import { Refusal } from "./refusal.ts";

export type AnchoredMode = "tag" | "crc";

/** The span is the lines that the header names: none for `@0+`. Tags are empty in `crc` mode. */
export interface WrittenHunk extends Span {
  readonly header: string;
  readonly firstTag: string;
  readonly lastTag: string;
  /** The new lines go after the span instead of in its place. */
  readonly inserts: boolean;
  readonly lines: string[];
}

const HEADERS = {
  tag: /^@(?<first>[1-9]\d*):(?<firstTag>[a-z]{2})(?:-(?<last>\d+):(?<lastTag>[a-z]{2})|(?<plus>\+))?$/,
  crc: /^@(?<first>[1-9]\d*)(?:-(?<last>\d+)|(?<plus>\+))?$/,
};
const FORMS = { tag: "@10:tk, @10:tk-13:jk, @13:jk+ or @0+", crc: "@10, @10-13, @13+ or @0+" };
const AT_THE_TOP = "@0+";

/** Wider than a valid header, so that a mistyped one is refused instead of being written to the file. */
const LOOKS_LIKE_HEADER = /^\\*@\d+(?::[a-z]{1,4}\b.*|(?:-@?\d+(?::[a-z]+)?)?\+?\s*)$/is;

export function parseChanges(changes: string, mode: AnchoredMode): WrittenHunk[] {
  const hunks: WrittenHunk[] = [];
  for (const line of splitLines(changes).map(withoutEnding)) {
    const hunk = hunks.at(-1);
    const looksLikeHeader = LOOKS_LIKE_HEADER.test(line);
    if (looksLikeHeader && line.startsWith("@")) hunks.push(parseHeader(line.trimEnd(), mode));
    else if (hunk) hunk.lines.push(looksLikeHeader ? line.slice(1) : line);
    else if (line.trim()) throw new Refusal(`changes must begin with a header line: ${FORMS[mode]}.`);
  }
  return hunks;
}

function parseHeader(header: string, mode: AnchoredMode): WrittenHunk {
  if (header === AT_THE_TOP)
    return { header, start: 0, end: 0, firstTag: "", lastTag: "", inserts: true, lines: [] };
  const groups = HEADERS[mode].exec(header)?.groups;
  if (!groups) {
    throw new Refusal(
      `"${header.slice(0, 60)}" is not a header. Write ${FORMS[mode]} alone on a line, or put \\ before a new line that looks like one.`,
    );
  }
  const { first, last = first, firstTag = "", lastTag = firstTag, plus } = groups;
  if (Number(last) < Number(first)) throw new Refusal(`${header} ends before it starts.`);
  const span = { start: Number(first) - 1, end: Number(last) };
  return { header, ...span, firstTag, lastTag, inserts: plus !== undefined, lines: [] };
}
