import { FileText } from "../edits/file-text.ts";
import { Refusal } from "../edits/refusal.ts";
import type { Plan } from "./revise.ts";
import { explainRefusal } from "./revise.ts";
import type { ToolContext, ToolResult } from "./tool.ts";

/** What was last found in order during each turn, so that the file is not read again for every new line. */
const cleared = new WeakMap<ToolContext, string>();

/** The refusal that a call is bound to meet. `deciding` is the part of its arguments that this depends on. */
export async function foreseeRefusal(
  path: string,
  deciding: string,
  { mode, resolve }: Plan,
  context: ToolContext,
): Promise<ToolResult | undefined> {
  const question = `${path}\n${deciding}`;
  if (cleared.get(context) === question) return undefined;

  const place = await context.admit(path);
  const found = await context.workspace.read(place.path);
  if (found?.flaw) return { text: found.flaw, failed: true };
  const file = new FileText(found?.text ?? "");
  try {
    resolve(file, context.snapshots.recall(place.path, file));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return found
      ? explainRefusal(error, place, file, mode)
      : { text: `${place.label} does not exist.`, failed: true };
  }
  cleared.set(context, question);
  return undefined;
}

/** Whether this is the latest argument of a call, so that all others are complete. */
export function isBeingWritten(name: string, soFar: Readonly<Record<string, string>>): boolean {
  return Object.keys(soFar).at(-1) === name;
}
