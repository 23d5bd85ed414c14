// Turns the parts of an edit into hunks for the file's current text. Each part is resolved or refused by itself, so
// that the valid ones can be held for `@again` while the model corrects the others.
import type { FileKind } from "./file-kinds.ts";
import { readListingPrefix } from "./headers.ts";
import type { EditPart } from "./held-edit.ts";
import type { Hunk } from "./hunks.ts";
import { lengthOf, overlap, splitLines, withoutEnding } from "./lines.ts";
import { quoteLine, truncate } from "./listing.ts";
import type { Masks } from "./masks.ts";
import type { EditMode } from "./modes.ts";
import { convertOtherFormats } from "./other-formats.ts";
import { EditRefusal } from "./refusal.ts";
import { type KnownFile, resolveAnchored } from "./resolve-anchored.ts";
import { resolveReplacement } from "./resolve-replacement.ts";

/** The file that an edit is for. */
export interface EditTarget extends KnownFile {
  readonly mode: EditMode;
  readonly kind: FileKind;
  /** The file's texts before the model's latest changes. */
  readonly previousVersions: readonly string[];
  /** The masks that the model may have read in place of this file's secrets. */
  readonly masks: Masks;
}

export interface ResolvedPart {
  readonly part: EditPart;
  readonly hunk: Hunk;
  /** Notes for the model about how its text was interpreted. */
  readonly remarks: readonly string[];
}

export interface Resolution {
  /** The parts that can be applied, in the order of the file. They never overlap. */
  readonly valid: ResolvedPart[];
  readonly refusals: EditRefusal[];
}

const LONGEST_NAME = 30;

export function resolveParts(parts: readonly EditPart[], target: EditTarget): Resolution {
  const resolved: ResolvedPart[] = [];
  const refusals: EditRefusal[] = [];
  for (const part of parts) {
    try {
      const { hunk, remarks } = convertOtherFormats(
        withRealValues(hunkOf(part, target), target),
        target.file,
        target.kind,
      );
      refuseListingPrefixes(hunk, target);
      resolved.push({ part, hunk, remarks });
    } catch (error) {
      if (!(error instanceof EditRefusal)) throw error;
      refusals.push(error);
    }
  }

  const clashing = new Set<ResolvedPart>();
  let furthest: ResolvedPart | undefined;
  for (const next of resolved.sort(byPosition)) {
    if (furthest && furthest.hunk.end > next.hunk.start) {
      clashing.add(furthest).add(next);
      refusals.push(
        new EditRefusal(
          `${describePart(furthest.part)} and ${describePart(next.part)} overlap. Make them one hunk.`,
        ),
      );
    }
    if (!furthest || next.hunk.end > furthest.hunk.end) furthest = next;
  }
  return { valid: resolved.filter((each) => !clashing.has(each)), refusals };
}

/** Returns the held parts that no added part overlaps, or repeats as an insertion at the same line. */
export function remainingHeldParts(
  held: readonly ResolvedPart[],
  added: readonly ResolvedPart[],
): ResolvedPart[] {
  const isSameInsertion = (a: Hunk, b: Hunk) => lengthOf(a) + lengthOf(b) === 0 && a.start === b.start;
  return held.filter(
    ({ hunk }) => !added.some((each) => overlap(hunk, each.hunk) || isSameInsertion(hunk, each.hunk)),
  );
}

export function byPosition({ hunk: a }: ResolvedPart, { hunk: b }: ResolvedPart): number {
  return a.start - b.start || a.end - b.end;
}

/** Names a part in a message to the model. */
export function describePart(part: EditPart): string {
  if ("content" in part) return "the whole text";
  return "header" in part
    ? part.header.trim()
    : `the edit of ${JSON.stringify(truncate(part.old.trim(), LONGEST_NAME))}`;
}

function hunkOf(part: EditPart, target: EditTarget): Hunk {
  const { file, resolver, mode, masks } = target;
  if ("old" in part) {
    // A mask that cannot be restored is left, so that `old` is not found or the new lines are refused.
    const restore = (text: string) => masks.restore(text, file.text);
    return resolveReplacement(restore(part.old), restore(part.new), file, resolver, target.previousVersions);
  }
  if ("header" in part) return resolveAnchored(part, mode === "crc" ? "crc" : "tag", target);
  const everything = { start: 0, end: file.lineCount };
  // A held `write` must not overwrite what others have changed since the model wrote it.
  const isStale =
    part.version !== undefined && file.lineCount > 0 && !resolver.isUnchangedSince(part.version);
  if (isStale || !resolver.hasSeen(everything)) {
    const message = "The file exists, and you have not read all of it as it now is. Read it, or use edit.";
    throw new EditRefusal(message, [], false);
  }
  return { ...everything, lines: splitLines(part.content).map(withoutEnding) };
}

/** Puts the file's secrets back in place of their masks, and refuses any other mask. */
function withRealValues(hunk: Hunk, { file, masks }: EditTarget): Hunk {
  const lines = hunk.lines.map((line) => masks.restore(line, file.text));
  const stray = masks.findStray(lines.join("\n"), file.text, lengthOf(hunk) > 0);
  if (stray)
    throw new EditRefusal(
      `${stray} is a mask for a secret that you are not shown, and cannot be written here. Leave the lines that hold it as they are, or have the code read it from its variable or file.`,
      [],
      false,
    );
  return { ...hunk, lines };
}

/** Refuses new lines that still begin with the anchor that a listing put before them. */
function refuseListingPrefixes({ start, end, lines }: Hunk, { file, resolver, mode }: EditTarget): void {
  const prefixOf = (line = "") => readListingPrefix(line, mode === "tag");
  const isCopied = (line: string) => {
    const { index, tag } = prefixOf(line) ?? {};
    if (index === undefined) return false;
    if (tag !== undefined) return resolver.hasShownAnchor(index, tag);
    return Boolean(file.line(index)?.trim()) && line === `${index + 1} ${file.line(index)}`;
  };
  // The model may also make up anchors that count up from the hunk's first line. Bare numbers are ordinary data on a
  // single line or in an insertion, and any prefix is if the neighbouring lines of the file have one.
  const isNumbered =
    (mode === "tag" || (lines.length > 1 && start < end)) &&
    ![start - 1, start, end].some((index) => prefixOf(file.line(index))) &&
    lines.every((line, offset) => prefixOf(line)?.index === start + offset);
  const pasted = lines.find(isCopied) ?? (isNumbered ? lines[0] : undefined);
  if (pasted !== undefined)
    throw new EditRefusal(
      `The new line ${quoteLine(pasted)} begins with a line number from a read. Send the text alone.`,
    );
}
