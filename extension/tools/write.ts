import * as z from "zod";
import { endingOf, splitLines, usualEnding, withoutEnding } from "../edits/lines.ts";
import type { EditMode } from "../edits/modes.ts";
import { Refusal } from "../edits/refusal.ts";
import { foreseeRefusal, isBeingWritten } from "./foresee.ts";
import type { Resolve } from "./revise.ts";
import { reviseFile } from "./revise.ts";
import type { Tool } from "./tool.ts";

const parameters = z.strictObject({ path: z.string(), content: z.string() });

export function writeTool(mode: EditMode): Tool<typeof parameters> {
  return {
    name: "write",
    description: "Create a file, or replace one that you have read in full.",
    parameters,
    effect: "edit",
    async run({ path, content }, context) {
      const place = await context.admit(path);
      const resolve = overwriteWith(content);
      const whole = { finalNewline: endingOf(content) !== "", ending: usualEnding(splitLines(content)) };
      return reviseFile(place, { mode, resolve, whole }, context);
    },
    async foresee(soFar, context) {
      if (soFar.path === undefined || !isBeingWritten("content", soFar)) return undefined;
      return foreseeRefusal(soFar.path, "", { mode, resolve: overwriteWith("") }, context);
    },
  };
}

function overwriteWith(content: string): Resolve {
  return (file, memory) => {
    const everything = { start: 0, end: file.lineCount };
    if (!memory.hasSeen(everything))
      throw new Refusal(
        "The file exists, and you have not read all of it as it now is. Read it, or use edit.",
      );
    return [{ ...everything, lines: splitLines(content).map(withoutEnding) }];
  };
}
