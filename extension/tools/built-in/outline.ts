import * as z from "zod";
import { heading, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { Shown } from "../../edits/shown.ts";
import { showing } from "../../edits/shown.ts";
import type { Declaration } from "../../workspace/language.ts";
import { declarationsIn } from "../syntax/declarations.ts";
import { grammarFor } from "../syntax/grammars.ts";
import type { Source } from "../files/open-file.ts";
import { openFile } from "../files/open-file.ts";
import type { Tool, ToolContext } from "../tool.ts";

const LIMITS = { line: 120, total: 8000 };
const MAX_DECLARATIONS = 120;
const LONG_FILE = 300;
const FIRST_WINDOW = 80;
/** How long to wait for a language server that is still starting. Reading 400 more lines takes longer. */
const PATIENCE_MS = 3000;

const parameters = z.strictObject({ path: z.string() });

interface Outline {
  readonly text: string;
  readonly shown: Shown;
}

export function outlineTool(mode: EditMode): Tool<typeof parameters> {
  return {
    name: "outline",
    description: "Show a file's declarations.",
    parameters,
    effect: "read",
    async run({ path }, context) {
      const source = await openFile(context, await context.authorizePath(path));
      const { place, file } = source;
      const declarations = await declarationsOf(source, context, { isAskedFor: true });
      if (declarations.length === 0)
        return { text: `No outline is known for ${place.label}. Use read or search.` };
      const { text, shown } = outlineOf(source, declarations, mode);
      return { text: `${heading(place.label, file, mode)}\n${text}`, shown: [shown] };
    },
  };
}

/** For the first read of a long file: how many lines to show, and the outline of the rest. */
export async function firstLook(
  source: Source,
  mode: EditMode,
  context: ToolContext,
): Promise<(Outline & { readonly lines: number }) | undefined> {
  const { file, memory } = source;
  if (file.lineCount <= LONG_FILE || memory.hasSeen({ start: 0, end: FIRST_WINDOW })) return undefined;
  const declarations = await declarationsOf(source, context);
  const rest = declarations.filter(({ line }) => line >= FIRST_WINDOW);
  if (rest.length === 0) return undefined;
  const { text, shown } = outlineOf(source, rest, mode);
  return { lines: FIRST_WINDOW, text: `[outline of the rest]\n${text}`, shown };
}

/** From the language server if one answers in time, and otherwise from the file's syntax tree. */
async function declarationsOf(
  { place, file }: Source,
  context: ToolContext,
  { isAskedFor = false } = {},
): Promise<Declaration[]> {
  const { language, grammars, signal } = context;
  const grammar = await grammarFor(place.path, grammars);
  const isOnlySource = isAskedFor && !grammar;
  const inTime = isOnlySource ? signal : AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const served = await language?.outline(place.path, inTime).catch(() => undefined);
  if (served?.length) return served;
  return grammar ? declarationsIn(file.lines(), grammar) : [];
}

/** The first line of each declaration, anchored as a read would. If there are too many, the outer ones. */
function outlineOf({ place, file }: Source, declarations: readonly Declaration[], mode: EditMode): Outline {
  const depths = declarations.map(({ depth }) => depth).sort((a, b) => a - b);
  const deepest = Math.max(0, (depths[MAX_DECLARATIONS] ?? Infinity) - 1);
  const lines = declarations.filter(({ line, depth }) => depth <= deepest && line < file.lineCount);
  const spans = lines.map(({ line }) => ({ start: line, end: line + 1 }));
  const { text, seen, next, isComplete } = listLines(file, spans, mode, LIMITS);
  return {
    text: isComplete ? text : `${text}\n[the outline stops at line ${next} of ${file.lineCount}]`,
    shown: showing(place.path, file, seen),
  };
}
