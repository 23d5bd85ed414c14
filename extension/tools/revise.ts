// The path that every change to a file's text takes, whichever tool or mode it comes from.
import { FileText } from "../edits/file-text.ts";
import type { Edited, Endings, Hunk } from "../edits/hunks.ts";
import { applyHunks, tally, unifiedDiff } from "../edits/hunks.ts";
import type { Span } from "../edits/lines.ts";
import { lengthOf, widened } from "../edits/lines.ts";
import { cut, heading, listLines } from "../edits/listing.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Recollection } from "../edits/recollection.ts";
import { Refusal, REFUSED } from "../edits/refusal.ts";
import { showing, showingEdit } from "../edits/shown.ts";
import { doubledLines, refusePastedPrefixes } from "../edits/slips.ts";
import type { Place } from "./confine.ts";
import type { ToolContext, ToolResult } from "./tool.ts";

/** Turns a call into hunks for the file as it now is, or throws a `Refusal`. */
export type Resolve = (file: FileText, memory: Recollection) => Hunk[];

export interface Plan {
  readonly mode: EditMode;
  readonly resolve: Resolve;
  /** The hunks give the whole file, which need not exist yet. */
  readonly whole?: Endings;
}

const REPAIR_CONTEXT = 2;
const MAX_REPAIR_SPAN = 60;
const REPAIR_LIMITS = { line: 2000, total: 8000 };
/** The model wrote these lines itself: their beginnings are enough to tell which anchor is whose. */
const ANCHOR_LIMITS = { line: 40, total: 2000 };
const MAX_DOUBLES_REPORTED = 5;
const MAX_DIFF = 8000;

class Refused extends Error {
  readonly result: ToolResult;

  constructor(result: ToolResult) {
    super(result.text);
    this.result = result;
  }
}

export async function reviseFile(place: Place, plan: Plan, context: ToolContext): Promise<ToolResult> {
  const revise = (text: string | undefined) => {
    if (text === undefined && !plan.whole)
      throw new Error(`${place.label} does not exist. Use write to create it.`);
    const before = new FileText(text ?? "");
    const memory = context.snapshots.recall(place.path, before);
    try {
      const hunks = plan.resolve(before, memory);
      for (const hunk of hunks) refusePastedPrefixes(hunk, before, memory, plan.mode);
      const edited = applyHunks(before, hunks, plan.whole);
      if (edited.file.text === text && !plan.whole) throw new Refusal("The file already reads like that.");
      return { text: edited.file.text, created: text === undefined, before, memory, hunks, edited };
    } catch (error) {
      throw error instanceof Refusal ? new Refused(explainRefusal(error, place, before, plan.mode)) : error;
    }
  };

  try {
    const { revision, remarks } = await context.workspace.change(place.path, revise, context);
    const { created, before, memory, hunks, edited } = revision;
    const verb = created ? "Created" : plan.whole ? "Wrote" : "Edited";
    const summary = heading(`${verb} ${place.label} (${tally(edited)})`, edited.file, plan.mode);
    const details = plan.whole ? [] : detailsOf(hunks, before, edited, plan.mode);
    // A replacement within a line teaches the model nothing about the rest of that line.
    const knowsAll = plan.mode !== "replace" || hunks.every((hunk) => memory.hasSeen(hunk));
    return {
      text: [summary, ...details, ...remarks].filter(Boolean).join("\n"),
      diff: cut(unifiedDiff(before, edited), MAX_DIFF),
      shown: [showingEdit(place.path, before, edited, knowsAll ? edited.placed : [])],
    };
  } catch (error) {
    if (error instanceof Refused) return error.result;
    throw error;
  }
}

export function explainRefusal(refusal: Refusal, place: Place, file: FileText, mode: EditMode): ToolResult {
  const spans = refusal.show
    .flatMap((span) => (lengthOf(span) > MAX_REPAIR_SPAN ? endsOf(span) : [span]))
    .map((span) => widened(span, REPAIR_CONTEXT, file.lineCount));
  const { text, seen } = listLines(file, spans, mode, REPAIR_LIMITS);
  const current =
    spans.length > 0 ? `\n${heading(place.label, file, mode)} now reads:\n${text || "[empty file]"}` : "";
  return {
    text: `${REFUSED} ${refusal.message}${current}`,
    failed: true,
    shown: spans.length > 0 ? [showing(place.path, file, seen)] : [],
  };
}

/** The anchors at both ends of each hunk's new lines, and lines that look doubled. */
function detailsOf(hunks: readonly Hunk[], before: FileText, edited: Edited, mode: EditMode): string[] {
  const ends = edited.placed.filter((span) => lengthOf(span) > 0).flatMap(endsOf);
  const anchors = mode === "replace" ? "" : listLines(edited.file, ends, mode, ANCHOR_LIMITS).text;
  const doubles = doubledLines(hunks, before, edited)
    .slice(0, MAX_DOUBLES_REPORTED)
    .map((line) => `Lines ${line} and ${line + 1} now read the same. If one is doubled, delete it.`);
  return [anchors, ...doubles];
}

function endsOf({ start, end }: Span): Span[] {
  return [
    { start, end: start + 1 },
    { start: end - 1, end },
  ];
}
