// The path that every change to a file's text takes, whichever tool or mode it comes from: resolve its parts,
// doubt what looks like a slip, apply it, and hold whatever is sound but was not made.
import { kindOf } from "../../edits/file-kinds.ts";
import { FileText } from "../../edits/file-text.ts";
import { AGAIN, readHeader } from "../../edits/headers.ts";
import type { EditPart, HeldEdit } from "../../edits/held.ts";
import type { Endings } from "../../edits/hunks.ts";
import { applyHunks, unifiedDiff } from "../../edits/hunks.ts";
import { endingOf, splitLines, usualEnding } from "../../edits/lines.ts";
import { cut } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { AlreadyMade, Refusal } from "../../edits/refusal.ts";
import type { Resolution, ResolvedPart, Target } from "../../edits/resolve.ts";
import { byPlace, notReplaced, resolveParts } from "../../edits/resolve.ts";
import { showingEdit } from "../../edits/shown.ts";
import type { Grammar } from "../syntax/grammars.ts";
import { grammarFor } from "../syntax/grammars.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import type { Replacement } from "./warnings.ts";
import { doubtsAbout } from "./warnings.ts";
import { describeDoubts, describeEdit, describeHeld, describeRefusal } from "./results.ts";
import { doubtNewName } from "../files/similar-paths.ts";
import type { ToolContext, ToolResult } from "../tool.ts";

/** What one call of `edit` or `write` asks for. */
export interface EditRequest {
  readonly place: ResolvedPath;
  readonly mode: EditMode;
  readonly parts: readonly EditPart[];
  /** The parts add to the file's held edit. */
  readonly again: boolean;
  /** The replacements that the same reply makes next in this file. */
  readonly following?: readonly Replacement[];
  /** Of parts that could not even be read. */
  readonly refusals?: readonly Refusal[];
}

const MAX_DIFF = 8000;
/** Stands for the version of a file that the model has never seen. */
const NEVER_SEEN = -1;

class Refused extends Error {
  readonly result: ToolResult;

  constructor(result: ToolResult) {
    super(result.text);
    this.result = result;
  }
}

export async function reviseFile(request: EditRequest, context: ToolContext): Promise<ToolResult> {
  const { place, mode } = request;
  const grammar = await grammarFor(place.path, context.grammars);
  const nameDoubt = await doubtNewName(place, context);
  try {
    const { revision, remarks } = await context.workspace.change(
      place.path,
      (text) => revise(text, request, { grammar, nameDoubt }, context),
      context,
    );
    const { target, hunks, edited, leftOver } = revision;
    const { file: before, memory } = target;
    context.formerTexts.add(place.path, before.text);
    // A replacement within a line teaches the model nothing about the rest of that line.
    const knowsAll = mode !== "replace" || hunks.every((hunk) => memory.hasSeen(hunk));
    const rows = [describeEdit(place, revision, mode), ...remarks, describeHeld(leftOver, mode, "not made")];
    const wasHeld = context.snapshots.heldFor(place.path).length > 0;
    return {
      text: rows.filter(Boolean).join("\n"),
      diff: cut(unifiedDiff(before, edited), MAX_DIFF),
      shown: [showingEdit(place.path, before, edited, knowsAll ? edited.placed : [])],
      ...(wasHeld && { held: { path: place.path, parts: leftOver } }),
    };
  } catch (error) {
    if (error instanceof Refused) return error.result;
    throw error;
  }
}

/** Holds an edit that does not get to run. It is checked when `@again` asks for it. */
export function holdEdit(
  { place, parts, again, refusals = [] }: EditRequest,
  { snapshots }: ToolContext,
): HeldEdit | undefined {
  if (refusals.length > 0) return undefined;
  const { path } = place;
  const earlier = again || snapshots.wasHeldInReply(path) ? snapshots.heldFor(path) : [];
  const added = parts.map((part) => ({ version: snapshots.versionOf(path) ?? NEVER_SEEN, ...part }));
  const all = [...earlier, ...added];
  // The whole text of a file cannot be combined with anything.
  return all.length === 1 || !all.some(isWhole) ? { path, parts: all } : undefined;
}

export function targetOf(
  text: string | undefined,
  { place, mode }: EditRequest,
  hasGrammar: boolean,
  context: ToolContext,
): Target {
  const file = new FileText(text ?? "");
  return {
    file,
    mode,
    memory: context.snapshots.recall(place.path, file),
    kind: kindOf(place.path, hasGrammar),
    formerTexts: context.formerTexts.of(place.path),
  };
}

/** Resolves a request's parts together with the held ones that it asks for. `leftOver` are those that it does not. */
export function resolveRequest(
  { place, parts, again, refusals: unread = [] }: EditRequest,
  target: Target,
  { snapshots }: ToolContext,
): Resolution & { leftOver: ResolvedPart[] } {
  const version = snapshots.versionOf(place.path);
  const versioned = (part: EditPart) => ({ ...part, version: part.version ?? version });
  const heldParts = snapshots.heldFor(place.path);
  const held = resolveParts(heldParts.map(versioned), target);
  // A new `write` is judged by what the model has seen, and only a held one by its version too.
  const added = resolveParts(
    parts.map((part) => (isWhole(part) ? part : versioned(part))),
    target,
  );
  const kept = notReplaced(held.sound, added.sound);
  const refusals = [...unread, ...added.refusals];
  if (!again) return { sound: added.sound, refusals, leftOver: kept };

  if (heldParts.length === 0)
    refusals.push(
      new Refusal(
        `No edit of ${place.label} is held, so there is nothing for ${AGAIN}. Send the edit itself.`,
      ),
    );
  if (heldParts.some(isWhole) && parts.length > 0) {
    const refusal = new Refusal(
      `What is held is a write, which takes no hunks. Send ${AGAIN} alone, then edit.`,
    );
    return { sound: held.sound, refusals: [refusal], leftOver: [] };
  }
  return {
    sound: [...kept, ...added.sound].sort(byPlace),
    refusals: [...held.refusals, ...refusals],
    leftOver: [],
  };
}

function revise(
  text: string | undefined,
  request: EditRequest,
  { grammar, nameDoubt }: { grammar?: Grammar; nameDoubt?: string },
  context: ToolContext,
) {
  const { place, mode, again, following = [] } = request;
  const { path } = place;
  const target = targetOf(text, request, grammar !== undefined, context);
  const { sound, refusals, leftOver } = resolveRequest(request, target, context);
  const parts = sound.map(({ part }) => part);
  const refuse = (reasons: readonly Refusal[], held: EditPart[]) => {
    const isRedundant = held.length === 0 && reasons.every((reason) => reason instanceof AlreadyMade);
    const result = describeRefusal(reasons, place, target, describeHeld(held, mode, "sound"));
    // A try that has nothing to hold does not cost what an earlier one left.
    const kept = held.length > 0 || again ? held : context.snapshots.heldFor(path);
    return new Refused(
      isRedundant && !again ? { ...result, isRedundant } : { ...result, held: { path, parts: kept } },
    );
  };

  if (text === undefined && !request.parts.every(mayCreate)) {
    const held = { path, parts: [...request.parts], isMisplaced: true };
    throw new Refused({ text: `${place.label} does not exist.`, failed: true, held });
  }
  if (refusals.length > 0) throw refuse(refusals, parts);
  if (sound.length === 0) throw refuse([new Refusal("changes is empty.")], []);

  const hunks = sound.map(({ hunk }) => hunk);
  const whole = parts.find(isWhole);
  const edited = applyHunks(target.file, hunks, whole && endingsOf(whole.content));
  if (edited.file.text === text && !whole)
    throw refuse([new AlreadyMade("The file already reads like that.")], []);

  const isConfirmed = parts.every(({ doubted }) => doubted);
  const misplaced = text === undefined ? nameDoubt : undefined;
  const proposal = { target, hunks, edited, grammar, following };
  const doubts = isConfirmed ? [] : [...(misplaced ? [misplaced] : []), ...doubtsAbout(proposal)];
  if (doubts.length > 0) {
    const version = text === undefined ? undefined : target.file.checksum;
    const held = parts.map((part) => ({ ...part, version: part.version ?? version, doubted: true as const }));
    const result = { text: describeDoubts(doubts, parts, mode, !context.isSmallModel), failed: true };
    throw new Refused({ ...result, held: { path, parts: held, isMisplaced: misplaced !== undefined } });
  }
  return {
    text: edited.file.text,
    verb: text === undefined ? "Created" : whole ? "Wrote" : "Edited",
    isWhole: whole !== undefined,
    target,
    hunks,
    edited,
    remarks: [...new Set(sound.flatMap(({ remarks }) => remarks))],
    // The file has changed since they were doubted, so they are to be checked anew.
    leftOver: leftOver.map(({ part }) => ({ ...part, doubted: undefined })),
  };
}

export function mayCreate(part: EditPart): boolean {
  return isWhole(part) || ("header" in part ? readHeader(part.header)?.end === 0 : part.old === "");
}

function isWhole(part: EditPart): part is Extract<EditPart, { content: string }> {
  return "content" in part;
}

function endingsOf(content: string): Endings {
  return { finalNewline: endingOf(content) !== "", ending: usualEnding(splitLines(content)) };
}
