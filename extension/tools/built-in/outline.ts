import * as z from "zod";
import { listingHeading, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { type ShownLines, shownRecord } from "../../edits/shown-lines.ts";
import type { Declaration } from "../../workspace/language.ts";
import { type OpenedFile, openFile } from "../files/open-file.ts";
import { declarationsIn } from "../syntax/declarations.ts";
import { grammarFor } from "../syntax/grammars.ts";
import { defineTool, type Tool, type ToolContext } from "../tool.ts";

const LIMITS = { line: 120, total: 8000 };
const MAX_DECLARATIONS = 120;
const LONG_FILE = 300;
const FIRST_WINDOW = 80;
/** How long to wait for a language server that is starting. Without an outline, the model's read takes even longer. */
const TIMEOUT_MS = 3000;

interface Outline {
  readonly text: string;
  readonly shown: ShownLines;
}

export function outlineTool(mode: EditMode): Tool {
  return defineTool({
    name: "outline",
    description: "Show a file's declarations.",
    validator: z.strictObject({ path: z.string() }),
    effect: "read",
    async run({ path }, context) {
      const opened = await openFile(context, await context.authorizePath(path));
      const { resolved, file } = opened;
      const declarations = await findDeclarations(opened, context, { isAskedFor: true });
      if (declarations.length === 0)
        return { text: `No outline is known for ${resolved.label}. Use read or search.` };
      const { text, shown } = formatOutline(opened, declarations, mode);
      return { text: `${listingHeading(resolved.label, file, mode)}\n${text}`, shown: [shown] };
    },
  });
}

/** On the first read of a long file, returns how many lines to show and an outline of the rest. */
export async function outlineForFirstRead(
  opened: OpenedFile,
  mode: EditMode,
  context: ToolContext,
): Promise<(Outline & { readonly lines: number }) | undefined> {
  const { file, resolver } = opened;
  if (file.lineCount <= LONG_FILE || resolver.hasSeen({ start: 0, end: FIRST_WINDOW })) return undefined;
  const declarations = await findDeclarations(opened, context);
  const rest = declarations.filter(({ line }) => line >= FIRST_WINDOW);
  if (rest.length === 0) return undefined;
  const { text, shown } = formatOutline(opened, rest, mode);
  return { lines: FIRST_WINDOW, text: `[outline of the rest]\n${text}`, shown };
}

/** Asks the language server, and falls back on the file's syntax tree if the server does not answer in time. */
async function findDeclarations(
  { resolved, file }: OpenedFile,
  context: ToolContext,
  { isAskedFor = false } = {},
): Promise<Declaration[]> {
  const { language, signal } = context;
  const ask = (until: AbortSignal) => language?.outline(resolved.path, until).catch(() => undefined);
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const answer = await ask(AbortSignal.any([signal, timeout]));
  if (answer?.length) return answer;
  const grammar = await grammarFor(resolved.path, context.grammars);
  // With no grammar to fall back on, the `outline` tool waits for a slow server.
  if (!grammar && isAskedFor && timeout.aborted) return (await ask(signal)) ?? [];
  return grammar ? declarationsIn(file.lines(), grammar) : [];
}

/** Lists the first line of each declaration, with anchors. If there are too many, the innermost are left out. */
function formatOutline(
  { resolved, file }: OpenedFile,
  declarations: readonly Declaration[],
  mode: EditMode,
): Outline {
  const depths = declarations.map(({ depth }) => depth).sort((a, b) => a - b);
  const deepest = Math.max(0, (depths[MAX_DECLARATIONS] ?? Infinity) - 1);
  const lines = declarations.filter(({ line, depth }) => depth <= deepest && line < file.lineCount);
  const spans = lines.map(({ line }) => ({ start: line, end: line + 1 }));
  const { text, seen, next, isComplete } = listLines(file, spans, mode, LIMITS);
  return {
    text: isComplete ? text : `${text}\n[the outline stops at line ${next} of ${file.lineCount}]`,
    shown: shownRecord(resolved.path, file, seen),
  };
}
