// Checks an edit while it is still streaming, so that one that is certain to fail costs no more tokens.
import { formatHunk } from "../../edits/parse-changes.ts";
import type { EditRefusal } from "../../edits/refusal.ts";
import type { PartialArguments, ToolContext, ToolResult } from "../tool.ts";
import { createTarget, type EditRequest, mayCreate, resolveRequest } from "./apply-edit.ts";
import { describeRefusal, howToRetry } from "./results.ts";

/** For each reply, the `key` that last passed the check, so that the file is not read again for every new line. */
const lastPassed = new WeakMap<ToolContext, string>();

/** A placeholder for the last part's new text, which is still to come. No text file contains it. */
export const UNFINISHED = "\0";

/** Returns the refusal that a call is certain to get, if any. `key` must change whenever the answer could. */
export async function checkPartialEdit(
  key: string,
  requestSoFar: () => Promise<EditRequest>,
  context: ToolContext,
): Promise<ToolResult | undefined> {
  if (lastPassed.get(context) === key) return undefined;
  const request = await requestSoFar();
  const { resolved, mode } = request;
  const found = await context.workspace.read(resolved.path);
  if (found?.encodingError) return { text: found.encodingError, failed: true };
  if (!found && !request.parts.every(mayCreate))
    return { text: `${resolved.label} does not exist.`, failed: true };

  const target = createTarget(found?.text, request, false, context);
  const { valid, refusals } = resolveRequest(request, target, context);
  // Where the model has already changed the lines, the part may be a harmless repeat. Only its new text can tell.
  const everything = [{ start: 0, end: target.file.lineCount }];
  const mayBeRepeat = ({ linesToShow }: EditRefusal) =>
    (mode === "replace" ? everything : linesToShow).some((span) => target.resolver.hasWritten(span));
  if (refusals.every(mayBeRepeat)) {
    lastPassed.set(context, key);
    return undefined;
  }
  const held = valid.flatMap(({ part }) =>
    "header" in part && !part.lines.includes(UNFINISHED) ? part : [],
  );
  if (held.length === 0) return describeRefusal(refusals, resolved, target, "");
  // An unfinished call is dropped from the context, and reading its hunks again is far cheaper than writing them.
  const nextStep = [
    "These hunks are held, so do not write them again:",
    ...held.map(formatHunk),
    `[end of the held hunks] Next, ${howToRetry(mode)}, and below it the other hunks.`,
  ];
  return {
    ...describeRefusal(refusals, resolved, target, nextStep.join("\n")),
    held: { path: resolved.path, parts: held },
  };
}

/** Whether this argument is the one that is streaming, which means that the others so far are complete. */
export function isBeingWritten(name: string, soFar: PartialArguments): boolean {
  return Object.keys(soFar).at(-1) === name;
}
