// Turns the parts of an edit into hunks for the file as it now is. Each part stands or falls by itself, so that
// a refusal can hold the sound ones.
import type { Subject } from "./anchored.ts";
import { resolveAnchored } from "./anchored.ts";
import type { FileKind } from "./file-kinds.ts";
import type { EditPart } from "./held.ts";
import type { Hunk } from "./hunks.ts";
import { lengthOf, overlap, splitLines, withoutEnding } from "./lines.ts";
import { cut } from "./listing.ts";
import type { EditMode } from "./modes.ts";
import { readAsMeant, refusePastedPrefixes } from "./other-formats.ts";
import { Refusal } from "./refusal.ts";
import { resolveReplacement } from "./replace.ts";

export interface Target extends Subject {
  readonly mode: EditMode;
  readonly kind: FileKind;
  /** What the file held before the model's latest changes. */
  readonly formerTexts: readonly string[];
}

export interface ResolvedPart {
  readonly part: EditPart;
  readonly hunk: Hunk;
  readonly remarks: readonly string[];
}

export interface Resolution {
  /** In the order of the file, and never overlapping. */
  readonly sound: ResolvedPart[];
  readonly refusals: Refusal[];
}

const LONGEST_NAME = 30;

export function resolveParts(parts: readonly EditPart[], target: Target): Resolution {
  const resolved: ResolvedPart[] = [];
  const refusals: Refusal[] = [];
  for (const part of parts) {
    try {
      const { hunk, remarks } = readAsMeant(hunkOf(part, target), target.file, target.kind);
      refusePastedPrefixes(hunk, target, target.mode);
      resolved.push({ part, hunk, remarks });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.push(error);
    }
  }

  const clashing = new Set<ResolvedPart>();
  let furthest: ResolvedPart | undefined;
  for (const next of resolved.sort(byPlace)) {
    if (furthest && furthest.hunk.end > next.hunk.start) {
      clashing.add(furthest).add(next);
      refusals.push(
        new Refusal(`${nameOf(furthest.part)} and ${nameOf(next.part)} overlap. Make them one hunk.`),
      );
    }
    if (!furthest || next.hunk.end > furthest.hunk.end) furthest = next;
  }
  return { sound: resolved.filter((each) => !clashing.has(each)), refusals };
}

/** The held parts that none of the new ones takes the place of. */
export function notReplaced(held: readonly ResolvedPart[], added: readonly ResolvedPart[]): ResolvedPart[] {
  const isSameInsertion = (a: Hunk, b: Hunk) => lengthOf(a) + lengthOf(b) === 0 && a.start === b.start;
  return held.filter(
    ({ hunk }) => !added.some((each) => overlap(hunk, each.hunk) || isSameInsertion(hunk, each.hunk)),
  );
}

export function byPlace({ hunk: a }: ResolvedPart, { hunk: b }: ResolvedPart): number {
  return a.start - b.start || a.end - b.end;
}

/** How the model is told which part is meant. */
export function nameOf(part: EditPart): string {
  if ("content" in part) return "the whole text";
  return "header" in part
    ? part.header.trim()
    : `the edit of ${JSON.stringify(cut(part.old.trim(), LONGEST_NAME))}`;
}

function hunkOf(part: EditPart, target: Target): Hunk {
  const { file, memory, mode } = target;
  if ("old" in part) return resolveReplacement(part.old, part.new, file, memory, target.formerTexts);
  if ("header" in part) return resolveAnchored(part, mode === "crc" ? "crc" : "tag", target);
  const everything = { start: 0, end: file.lineCount };
  // A held text was written for the file as it then was.
  const isStale = part.version !== undefined && file.lineCount > 0 && !memory.isUnchangedSince(part.version);
  if (isStale || !memory.hasSeen(everything)) {
    const message = "The file exists, and you have not read all of it as it now is. Read it, or use edit.";
    throw new Refusal(message, [], false);
  }
  return { ...everything, lines: splitLines(part.content).map(withoutEnding) };
}
