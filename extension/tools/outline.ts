import type { FileText } from "../edits/file-text.ts";
import { listLines } from "../edits/listing.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Recollection } from "../edits/recollection.ts";
import type { Shown } from "../edits/shown.ts";
import { showing } from "../edits/shown.ts";
import type { Place } from "./confine.ts";
import type { Declaration } from "./language.ts";
import type { ToolContext } from "./tool.ts";

const LIMITS = { line: 120, total: 8000 };
const MAX_DECLARATIONS = 120;
const LONG_FILE = 300;
const FIRST_WINDOW = 80;
/** What a first read waits for a language server that is still starting. Reading 400 more lines takes longer. */
const PATIENCE_MS = 3000;

interface Source {
  readonly place: Place;
  readonly file: FileText;
  readonly memory: Recollection;
}

export interface Outline {
  readonly text: string;
  readonly shown: Shown;
}

/** For the first read of a long file: how many lines to show, and the outline of the rest. */
export async function firstLook(
  source: Source,
  mode: EditMode,
  { language, signal }: ToolContext,
): Promise<(Outline & { readonly lines: number }) | undefined> {
  const { place, file, memory } = source;
  if (!language || file.lineCount <= LONG_FILE || memory.hasSeen({ start: 0, end: FIRST_WINDOW }))
    return undefined;
  const inTime = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const declarations = await language.outline(place.path, inTime).catch(() => []);
  const rest = declarations.filter(({ line }) => line >= FIRST_WINDOW);
  if (rest.length === 0) return undefined;
  const { text, shown } = outlineOf(source, rest, mode);
  return { lines: FIRST_WINDOW, text: `[outline of the rest]\n${text}`, shown };
}

/** The first line of each declaration, anchored as a read would. If there are too many, the outer ones. */
export function outlineOf(
  { place, file }: Source,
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
    shown: showing(place.path, file, seen),
  };
}
