// Resolves the hunks of the `tag` and `crc` modes, whose headers name lines that the model was shown.
import type { AnchorLookup, AnchorResolver } from "./anchor-resolver.ts";
import type { FileText } from "./file-text.ts";
import {
  AGAIN,
  type AnchoredMode,
  type Anchors,
  HEADER_FORMS,
  headerProblem,
  type HunkHeader,
  isAgain,
  readHeader,
  startsLikeHeader,
} from "./headers.ts";
import type { AnchoredPart } from "./held-edit.ts";
import type { Hunk } from "./hunks.ts";
import { areEqual, isTrivial, type Span } from "./lines.ts";
import { quoteLine } from "./listing.ts";
import { AlreadyApplied, EditRefusal } from "./refusal.ts";

const EXPLANATIONS = {
  "wrong-tag": "no line that you were shown has this number and tag",
  "past-the-end": "the file ends before that",
  unseen: "you have not read all of these lines in full",
  changed: "these lines, or those next to them, changed since you saw them",
  ambiguous: "you saw two different lines under this anchor",
  "old-crc": "that is not the file's crc: it changed since you saw it, and lines may have moved",
};

type Lookup = AnchorLookup | { readonly problem: "past-the-end" | "old-crc"; readonly near: readonly Span[] };

/** A file's current text, and what the model has seen of that file. */
export interface KnownFile {
  readonly file: FileText;
  readonly resolver: AnchorResolver;
}

/** Parses a `crc` argument. Returns -1, which is no file's checksum, if it is malformed. */
export function parseCrc(crc: string): number {
  return /^[\da-f]{1,8}$/i.test(crc.trim()) ? parseInt(crc, 16) : -1;
}

/** Returns the hunk that a header and its lines stand for, or throws why they cannot be applied. */
export function resolveAnchored(part: AnchoredPart, mode: AnchoredMode, subject: KnownFile): Hunk {
  const { file, resolver } = subject;
  const { lines, version } = part;
  const header = validHeader(part.header, mode);
  const name = part.header.trim();
  if (header.inserts && lines.length === 0) throw new EditRefusal(`${name} has no lines to insert.`);
  // A bare anchor may be a blank line pasted from a listing, so without its `@` it deletes nothing.
  if (lines.length === 0 && !name.includes("@")) throw notAHeader(name, mode, []);
  if (header.end === 0 && file.lineCount > 0 && resolver.isEmpty)
    throw new EditRefusal(`${name}: the file exists, and you have not read any of it.`);

  // `@0+` has no line to check. Only in `crc` mode is there still the file's checksum.
  const lookup =
    header.end === 0 && (mode === "tag" || file.lineCount === 0)
      ? { found: header }
      : locate(header, version, mode, subject);
  if ("problem" in lookup) {
    const made = resolver.findOwnLines(lines, lookup.near);
    if (made) throw AlreadyApplied.at(name, made);
    throw new EditRefusal(`${name}: ${EXPLANATIONS[lookup.problem]}.`, lookup.near);
  }

  const { start, end } = lookup.found;
  const following = { start: end, end: end + lines.length };
  const isThere = following.end <= file.lineCount && areEqual(lines, file.linesIn(following));
  if (header.inserts && isThere && !lines.every(isTrivial) && resolver.hasWritten(following))
    throw AlreadyApplied.at(name, following);
  return { start: header.inserts ? end : start, end, lines };
}

/** Returns the lines that a `@copy` names, or throws why they cannot be copied. */
export function copiedLines(
  anchors: Anchors,
  version: number | undefined,
  mode: AnchoredMode,
  subject: KnownFile,
) {
  const lookup = locate(anchors, version, mode, subject);
  if ("problem" in lookup) throw new EditRefusal(EXPLANATIONS[lookup.problem], lookup.near);
  return subject.file.linesIn(lookup.found);
}

function locate(
  anchors: Anchors,
  version: number | undefined,
  mode: AnchoredMode,
  { file, resolver }: KnownFile,
): Lookup {
  if (mode === "tag") return resolver.locate(anchors, version);
  if (version !== file.checksum) return { problem: "old-crc", near: [anchors] };
  if (anchors.end > file.lineCount) return { problem: "past-the-end", near: [anchors] };
  return resolver.hasSeen(anchors) ? { found: anchors } : { problem: "unseen", near: [anchors] };
}

function validHeader(written: string, mode: AnchoredMode): HunkHeader {
  if (written === "") throw new EditRefusal(`changes must begin with a header line: ${HEADER_FORMS[mode]}.`);
  if (isAgain(written)) throw new EditRefusal(`${AGAIN} can only be the first line.`);
  const header = readHeader(written);
  if (!header) throw notAHeader(written, mode, []);
  // A `crc` header has no tag to confirm it, so one that is spelled loosely, such as `  @2`, may well be text.
  const fault = mode === "crc" && !startsLikeHeader(written) ? "malformed" : headerProblem(header, mode);
  if (fault === "backwards") throw new EditRefusal(`${written} ends before it starts.`);
  if (fault) throw notAHeader(written, mode, [header]);
  return header;
}

function notAHeader(written: string, mode: AnchoredMode, show: readonly Span[]): EditRefusal {
  return new EditRefusal(
    `${quoteLine(written)} is not a header. Write ${HEADER_FORMS[mode]} alone on a line, or put \\ before a new line that looks like one.`,
    show,
  );
}
