import * as z from "zod";
import type { Span } from "../../edits/lines.ts";
import { listingHeading, listLines, truncate } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { type ShownLines, shownRecord } from "../../edits/shown-lines.ts";
import type { Declaration } from "../../workspace/language.ts";
import { type OpenedFile, openFile } from "../files/open-file.ts";
import { declarationsOf, type NamedDeclaration } from "../syntax/declarations.ts";
import { grammarFor } from "../syntax/grammars.ts";
import { defineTool, type Tool, type ToolContext } from "../tool.ts";

const LIMITS = { line: 120, total: 8000 };
const MAX_DECLARATIONS = 120;
/** A first read of more than `longerThan` lines shows only `shown` of them, and an outline of the rest. */
const FIRST_READ = { longerThan: 150, shown: 30 };
/** A small model cannot ask for a part of a file. */
const SMALL_MODEL_FIRST_READ = { longerThan: 300, shown: 80 };
/** An outline that nobody asked for gives only names once it is longer than this, at a third of the tokens. */
const LONGEST_UNASKED = 1500;
const NAME_LIMITS = { name: 60, total: 3000 };
const MIN_OUTER_NAMES = 10;
/** How long to wait for a language server that is starting. Without an outline, the model's read takes even longer. */
const TIMEOUT_MS = 3000;

interface Outline {
  readonly text: string;
  readonly shown: ShownLines[];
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
      return { text: `${listingHeading(resolved.label, file, mode)}\n${text}`, shown };
    },
  });
}

/** On the first read of a long file or class, returns how many of its lines to show and an outline of the rest. */
export async function outlineForFirstRead(
  opened: OpenedFile,
  { start, end }: Span,
  mode: EditMode,
  context: ToolContext,
): Promise<(Outline & { readonly lines: number }) | undefined> {
  const { longerThan, shown: lines } = context.isSmallModel ? SMALL_MODEL_FIRST_READ : FIRST_READ;
  if (end - start <= longerThan || opened.resolver.hasSeen({ start, end: start + lines })) return undefined;
  const isInRest = ({ line }: Declaration) => line >= start + lines && line < end;
  const rest = (await findDeclarations(opened, context)).filter(isInRest);
  // A function under a long comment is the only declaration in its lines, and has nothing to outline.
  if (rest.length < 2) return undefined;
  const { text, shown } = formatOutline(opened, rest, mode);
  const { resolved, file } = opened;
  const isTooLong =
    (text.length > LONGEST_UNASKED || rest.length > MAX_DECLARATIONS) && !context.isSmallModel;
  const named = isTooLong
    ? (await declarationsOf(resolved.path, file, context.grammars)).filter(isInRest)
    : [];
  if (named.length === 0) return { lines, text: `[outline of the rest]\n${text}`, shown };
  return { lines, text: `[outline of the rest, as NAME LINE]\n${formatNames(named)}`, shown: [] };
}

/** Gives a row to each run of declarations that have one parent. If there are too many, the innermost are left out. */
function formatNames(declarations: readonly NamedDeclaration[]): string {
  const shorten = (name = "") => truncate(name, NAME_LIMITS.name);
  let [text, lastParent] = ["", ""];
  for (const { names, line } of declarations) {
    const parent = names.length > 1 ? `${shorten(names.at(-2))}: ` : "";
    text += `${text && parent === lastParent ? ", " : `\n${parent}`}${shorten(names.at(-1))} ${line + 1}`;
    lastParent = parent;
  }
  if (text.length <= NAME_LIMITS.total) return text.slice(1);
  const deepest = declarations.reduce((most, { depth }) => Math.max(most, depth), 0);
  const outer = declarations.filter(({ depth }) => depth < deepest);
  // A file that is mostly one class would have no outline without that class's members.
  if (outer.length >= MIN_OUTER_NAMES) return formatNames(outer);
  return `${text.slice(1, text.lastIndexOf(", ", NAME_LIMITS.total) + 1 || NAME_LIMITS.total)} … [search finds the others]`;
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
  return declarationsOf(resolved.path, file, context.grammars);
}

/** Lists the first line of each declaration, with anchors. If there are too many, the innermost are left out. */
function formatOutline(
  { resolved, file }: OpenedFile,
  declarations: readonly Declaration[],
  mode: EditMode,
): Outline {
  const depths = declarations.map(({ depth }) => depth).sort((a, b) => a - b);
  const deepest = Math.max(depths[0] ?? 0, (depths[MAX_DECLARATIONS] ?? Infinity) - 1);
  const lines = declarations.filter(({ line, depth }) => depth <= deepest && line < file.lineCount);
  const spans = lines.map(({ line }) => ({ start: line, end: line + 1 }));
  const { text, seen, next, isComplete } = listLines(file, spans, mode, LIMITS);
  return {
    text: isComplete ? text : `${text}\n[the outline stops at line ${next} of ${file.lineCount}]`,
    shown: [shownRecord(resolved.path, file, seen)],
  };
}
