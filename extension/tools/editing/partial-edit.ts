// Checks an edit while it is still being sampled, so that one that is bound to fail costs no more tokens.
import { formatHunk } from "../../edits/changes.ts";
import type { Refusal } from "../../edits/refusal.ts";
import { describeRefusal, howToResend } from "./results.ts";
import type { EditRequest } from "./apply-edit.ts";
import { mayCreate, resolveRequest, targetOf } from "./apply-edit.ts";
import type { ToolContext, ToolResult } from "../tool.ts";

/** What was last found in order during each reply, so that the file is not read again for every new line. */
const lastPassed = new WeakMap<ToolContext, string>();

/** Stands for the new text of the last part, which has yet to be written. No file holds it. */
export const UNFINISHED = "\0";

/** The refusal that a call is bound to meet. `key` changes whenever the answer may. */
export async function checkPartialEdit(
  key: string,
  requestSoFar: () => Promise<EditRequest>,
  context: ToolContext,
): Promise<ToolResult | undefined> {
  if (lastPassed.get(context) === key) return undefined;
  const request = await requestSoFar();
  const { place, mode } = request;
  const found = await context.workspace.read(place.path);
  if (found?.flaw) return { text: found.flaw, failed: true };
  if (!found && !request.parts.every(mayCreate))
    return { text: `${place.label} does not exist.`, failed: true };

  const target = targetOf(found?.text, request, false, context);
  const { sound, refusals } = resolveRequest(request, target, context);
  // Only its new text can show whether the last part repeats an edit that was made.
  const everything = [{ start: 0, end: target.file.lineCount }];
  const mayBeMade = ({ show }: Refusal) =>
    (mode === "replace" ? everything : show).some((span) => target.memory.hasWritten(span));
  if (refusals.every(mayBeMade)) {
    lastPassed.set(context, key);
    return undefined;
  }
  const held = sound.flatMap(({ part }) =>
    "header" in part && !part.lines.includes(UNFINISHED) ? part : [],
  );
  if (held.length === 0) return describeRefusal(refusals, place, target, "");
  // An unfinished call is dropped from the context, and reading its hunks again is far cheaper than writing them.
  const nextStep = [
    "These hunks are held, so do not write them again:",
    ...held.map(formatHunk),
    `[end of the held hunks] Next, ${howToResend(mode)}, and below it the other hunks.`,
  ];
  return {
    ...describeRefusal(refusals, place, target, nextStep.join("\n")),
    held: { path: place.path, parts: held },
  };
}

/** Whether this is the latest argument of a call, so that all others are complete. */
export function isBeingWritten(name: string, soFar: Readonly<Record<string, string>>): boolean {
  return Object.keys(soFar).at(-1) === name;
}
