// What the model is told of an edit. Every refusal ends in what to send next.
import { doubledLines } from "../../edits/edit-checks.ts";
import type { FileText } from "../../edits/file-text.ts";
import { AGAIN } from "../../edits/headers.ts";
import type { EditPart } from "../../edits/held.ts";
import type { Edited, Hunk } from "../../edits/hunks.ts";
import { tally } from "../../edits/hunks.ts";
import type { Span } from "../../edits/lines.ts";
import { isTrivial, lengthOf, widened } from "../../edits/lines.ts";
import { cut, heading, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { Refusal } from "../../edits/refusal.ts";
import { REFUSED } from "../../edits/refusal.ts";
import type { Target } from "../../edits/resolve.ts";
import { nameOf } from "../../edits/resolve.ts";
import { showing } from "../../edits/shown.ts";
import { listed } from "../../base/wording.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import type { ToolResult } from "../tool.ts";

const REPAIR_CONTEXT = 2;
const MAX_REPAIR_SPAN = 60;
const REPAIR_LIMITS = { line: 2000, total: 8000 };
/** The model wrote or read these lines itself: their beginnings are enough to tell which is which. */
const BRIEF_LIMITS = { line: 40, total: 2000 };
const MAX_REPORTED = 5;
const MAX_HELD_NAMED = 20;

interface MadeEdit {
  readonly verb: string;
  readonly isWhole: boolean;
  readonly target: Target;
  readonly hunks: readonly Hunk[];
  readonly edited: Edited;
  readonly remarks: readonly string[];
}

export function describeEdit({ label }: ResolvedPath, made: MadeEdit, mode: EditMode): string {
  const { verb, isWhole, target, hunks, edited, remarks } = made;
  const ends = edited.placed.filter((span) => lengthOf(span) > 0).flatMap(endsOf);
  // Where the model repeats the old text, it knows what it removes, and needs no anchors.
  const isAnchored = mode !== "replace" && !isWhole;
  const doubles = (isWhole ? [] : doubledLines(hunks, target.file, edited))
    .slice(0, MAX_REPORTED)
    .map((line) => `Lines ${line} and ${line + 1} now read the same. If one is doubled, delete it.`);
  return [
    heading(`${verb} ${label} (${tally(edited)})`, edited.file, mode),
    isAnchored && listLines(edited.file, ends, mode, BRIEF_LIMITS).text,
    (isAnchored || isWhole) && describeRemoved(target.file, edited),
    ...doubles,
    ...remarks,
  ]
    .filter(Boolean)
    .join("\n");
}

export function describeRefusal(
  refusals: readonly Refusal[],
  { path, label }: ResolvedPath,
  { file, memory, mode }: Target,
  nextStep: string,
): ToolResult {
  const reported = refusals.slice(0, MAX_REPORTED);
  const more = refusals.length - reported.length;
  // A model that guessed at a file needs to see it, and this saves it the read.
  const isGuess = memory.isEmpty && reported.some(({ showsFileIfUnread }) => showsFileIfUnread);
  const spans = [
    ...reported.flatMap(({ show }) => show),
    ...(isGuess ? [{ start: 0, end: MAX_REPAIR_SPAN }] : []),
  ]
    .flatMap((span) => (lengthOf(span) > MAX_REPAIR_SPAN ? endsOf(span) : [span]))
    .map((span) => widened(span, REPAIR_CONTEXT, file.lineCount));
  const { text, seen } = listLines(file, spans, mode, REPAIR_LIMITS);
  const rows = [
    `${REFUSED} ${reported.map(({ message }) => message).join("\n")}`,
    more > 0 && `${more} more failed.`,
    nextStep,
    spans.length > 0 && `${heading(label, file, mode)} now reads:\n${text || "[empty file]"}`,
  ];
  return {
    text: rows.filter(Boolean).join("\n"),
    failed: true,
    shown: spans.length > 0 ? [showing(path, file, seen)] : [],
  };
}

export function describeDoubts(
  doubts: readonly string[],
  parts: readonly EditPart[],
  mode: EditMode,
  mayOverrule: boolean,
): string {
  const hasOtherHunks = parts.length > 1 && mode !== "replace";
  const correct = hasOtherHunks
    ? `All hunks are held: ${howToResend(mode)}, and below it only the corrected ones.`
    : "Send it corrected.";
  const confirm = hasOtherHunks ? `send ${AGAIN} alone` : howToResend(mode);
  return `${REFUSED} ${doubts.join("\n")}\n${correct}${mayOverrule ? ` Only if it is right as it is, ${confirm}.` : ""}`;
}

/** Empty if nothing is held. */
export function describeHeld(
  parts: readonly EditPart[],
  mode: EditMode,
  state: "sound" | "not made",
): string {
  if (parts.length === 0) return "";
  const names = listed(parts.map(nameOf), MAX_HELD_NAMED);
  if (state === "not made")
    return `Held, and not made: ${names}. If that is still wanted, ${howToResend(mode)}.`;
  const rest = mode === "replace" ? "" : ", and below it only the hunks that failed, corrected";
  return `Held, so do not write them again: ${names}. Next, ${howToResend(mode)}${rest}.`;
}

export function howToResend(mode: EditMode): string {
  return `call edit on this file with ${mode === "replace" ? `old "${AGAIN}" and an empty new` : `${AGAIN} as the first line of changes`}`;
}

/** The first line that each change removed, so that a replacement that was meant as an insertion shows. */
function describeRemoved(before: FileText, { differences }: Edited): string {
  const removals = differences.flatMap(({ before: span }) => {
    const lines = before.linesIn(span).map((line) => line.trim());
    const first = lines.find((line) => !isTrivial(line)) ?? lines.find(Boolean);
    const more = lines.length > 1 ? ` [+${lines.length - 1}]` : "";
    return first === undefined ? [] : [`Removed: ${cut(first, BRIEF_LIMITS.line)}${more}`];
  });
  const more = removals.length - MAX_REPORTED;
  return [...removals.slice(0, MAX_REPORTED), ...(more > 0 ? [`Removed in ${more} more places.`] : [])].join(
    "\n",
  );
}

function endsOf({ start, end }: Span): Span[] {
  return [
    { start, end: start + 1 },
    { start: end - 1, end },
  ];
}
