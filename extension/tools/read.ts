import * as z from "zod";
import { FileText } from "../edits/file-text.ts";
import { heading, listLines, USUAL_LIMITS } from "../edits/listing.ts";
import type { EditMode } from "../edits/modes.ts";
import { showing } from "../edits/shown.ts";
import type { Place } from "./confine.ts";
import { confine } from "./confine.ts";
import type { Tool, ToolResult } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

export const DEFAULT_LINES = 500;
const WHOLE_LIMITS = { line: 120_000, total: 120_000 };

const FORMATS = { tag: "LINE:TAG TEXT", crc: "LINE TEXT under the file's crc", replace: "LINE TEXT" };

const parameters = z.strictObject({
  path: z.string(),
  start_line: z.int().min(0).optional(),
  max_lines: z.int().min(1).optional(),
  whole: z.boolean().optional(),
  raw: z.boolean().optional(),
});

export function readTool(mode: EditMode): Tool<typeof parameters> {
  return {
    name: "read",
    description: `Show ${DEFAULT_LINES} lines of a file, or the whole, as ${FORMATS[mode]}. raw: text only.`,
    parameters,
    effect: "read",
    async run({ path, start_line = 1, max_lines, whole = false, raw = false }, { workspace }) {
      const source = await openFile(workspace, confine(workspace.folders, path));
      const count = max_lines ?? (whole ? Infinity : DEFAULT_LINES);
      return showPage(source, { start: Math.max(0, start_line - 1), count, whole, raw }, mode);
    },
  };
}

export interface Source {
  readonly place: Place;
  readonly file: FileText;
  readonly flaw?: string;
}

export async function openFile(workspace: Workspace, place: Place): Promise<Source> {
  const found = await workspace.read(place.path);
  if (!found) throw new Error(`${place.label} does not exist.`);
  return { place, file: new FileText(found.text), flaw: found.flaw };
}

interface Page {
  readonly start: number;
  readonly count: number;
  readonly whole: boolean;
  readonly raw: boolean;
}

export function showPage({ place, file, flaw }: Source, page: Page, mode: EditMode): ToolResult {
  const { start, count, whole, raw } = page;
  const total = file.lineCount;
  if (start > 0 && start >= total) throw new Error(`${place.label} ends at line ${total}.`);
  const span = { start, end: Math.min(total, start + count) };
  const listing = listLines(file, [span], raw ? "raw" : mode, whole ? WHOLE_LIMITS : USUAL_LIMITS);
  const { next } = listing;

  const rows = [
    mode === "crc" && heading(place.label, file, mode),
    total === 0 ? "[empty file]" : listing.text,
    next < total && `[lines ${start + 1}-${next} of ${total}; more continues]`,
    listing.hasCutLines &&
      (whole ? "[… cuts a line too long to show]" : "[… cuts long lines; whole shows them]"),
    flaw && `[${flaw}]`,
  ];
  return {
    text: rows.filter((row) => typeof row === "string").join("\n"),
    shown: [{ ...showing(place.path, file, listing.seen), read: { next, raw } }],
  };
}
