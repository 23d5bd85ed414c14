// Resolves the hunks of the `tag` and `crc` modes against what the model was shown.
import type { FileText } from "./file-text.ts";
import type { AnchoredMode, Anchors, Header } from "./headers.ts";
import { AGAIN, faultOf, HEADER_FORMS, isAgain, readHeader } from "./headers.ts";
import type { AnchoredPart } from "./held.ts";
import type { Hunk } from "./hunks.ts";
import type { Span } from "./lines.ts";
import { areEqual, indicesOf, isTrivial } from "./lines.ts";
import { quoted } from "./listing.ts";
import type { Location, AnchorResolver } from "./anchor-resolver.ts";
import { AlreadyMade, Refusal } from "./refusal.ts";

const EXPLANATIONS = {
  "wrong-tag": "no line that you were shown has this number and tag",
  "past-the-end": "the file ends before that",
  unseen: "you have not read all of these lines in full",
  changed: "these lines, or those next to them, changed since you saw them",
  ambiguous: "you saw two different lines under this anchor",
  "old-crc": "that is not the file's crc: it changed since you saw it, and lines may have moved",
};

type Finding = Location | { readonly problem: "past-the-end" | "old-crc"; readonly near: readonly Span[] };

/** A file as it now is, and what the model remembers of it. */
export interface Subject {
  readonly file: FileText;
  readonly memory: AnchorResolver;
}

/** The checksum that a `crc` argument spells. One that spells none matches no file. */
export function parseCrc(crc: string): number {
  return /^[\da-f]{1,8}$/i.test(crc.trim()) ? parseInt(crc, 16) : -1;
}

export function resolveAnchored(part: AnchoredPart, mode: AnchoredMode, subject: Subject): Hunk {
  const { file, memory } = subject;
  const { lines, version } = part;
  const header = usableHeader(part, mode);
  const name = part.header.trim();
  if (header.inserts && lines.length === 0) throw new Refusal(`${name} has no lines to insert.`);
  // Such a header is also how a listing shows a blank line, so it is not trusted to delete one.
  if (lines.length === 0 && !name.includes("@")) throw notAHeader(name, mode, []);
  if (header.end === 0 && file.lineCount > 0 && memory.isEmpty)
    throw new Refusal(`${name}: the file exists, and you have not read any of it.`);

  const finding =
    header.end === 0 && (mode === "tag" || file.lineCount === 0)
      ? { found: header }
      : locate(header, version, mode, subject);
  if ("problem" in finding) {
    const made = memory.placeOfOwnLines(lines, finding.near);
    if (made) throw AlreadyMade.naming(name, made);
    throw new Refusal(`${name}: ${EXPLANATIONS[finding.problem]}.`, finding.near);
  }

  const { start, end } = finding.found;
  const following = { start: end, end: end + lines.length };
  const standsThere = () =>
    areEqual(
      lines,
      indicesOf(following).flatMap((index) => file.line(index) ?? []),
    );
  if (header.inserts && !lines.every(isTrivial) && standsThere() && memory.hasWritten(following))
    throw AlreadyMade.naming(name, following);
  return { start: header.inserts ? end : start, end, lines };
}

/** The text of the lines that a `@copy` names. */
export function copiedLines(
  anchors: Anchors,
  version: number | undefined,
  mode: AnchoredMode,
  subject: Subject,
) {
  const finding = locate(anchors, version, mode, subject);
  if ("problem" in finding) throw new Refusal(EXPLANATIONS[finding.problem], finding.near);
  return subject.file.linesIn(finding.found);
}

function locate(
  anchors: Anchors,
  version: number | undefined,
  mode: AnchoredMode,
  subject: Subject,
): Finding {
  const { file, memory } = subject;
  if (mode === "tag") return memory.locate(anchors, version);
  if (version !== file.checksum) return { problem: "old-crc", near: [anchors] };
  if (anchors.end > file.lineCount) return { problem: "past-the-end", near: [anchors] };
  return memory.hasSeen(anchors) ? { found: anchors } : { problem: "unseen", near: [anchors] };
}

function usableHeader({ header: written }: AnchoredPart, mode: AnchoredMode): Header {
  if (written === "") throw new Refusal(`changes must begin with a header line: ${HEADER_FORMS[mode]}.`);
  if (isAgain(written)) throw new Refusal(`${AGAIN} can only be the first line.`);
  const header = readHeader(written);
  if (!header) throw notAHeader(written, mode, []);
  // Without a tag to bear it out, a header that is spelled another way may well be text, such as `  @2`.
  const fault = mode === "crc" && !/^@\d/.test(written) ? "malformed" : faultOf(header, mode);
  if (fault === "backwards") throw new Refusal(`${written} ends before it starts.`);
  if (fault) throw notAHeader(written, mode, [header]);
  return header;
}

function notAHeader(written: string, mode: AnchoredMode, show: readonly Span[]): Refusal {
  return new Refusal(
    `${quoted(written)} is not a header. Write ${HEADER_FORMS[mode]} alone on a line, or put \\ before a new line that looks like one.`,
    show,
  );
}
