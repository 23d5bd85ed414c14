import * as z from "zod";
import { widened } from "../../edits/lines.ts";
import { heading, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { Shown } from "../../edits/shown.ts";
import { showing } from "../../edits/shown.ts";
import { labelIn, locate } from "../../workspace/paths.ts";
import type { SourceLocation } from "../../workspace/language.ts";
import { required } from "../../workspace/language.ts";
import { openFile } from "../files/open-file.ts";
import type { Tool, ToolContext, ToolResult } from "../tool.ts";

const MAX_SPOTS = 50;
const LIMITS = { line: 200, total: 10_000 };
const LINES_AROUND_DEFINITION = 2;

export const symbolParameters = z.strictObject({
  path: z.string(),
  line: z.int().min(1),
  symbol: z.string().min(1),
});

export function definitionTool(mode: EditMode): Tool<typeof symbolParameters> {
  return {
    name: "definition",
    description: "Find where a symbol on that line is defined.",
    ...lookingUp("definitions", LINES_AROUND_DEFINITION, mode),
  };
}

export function referencesTool(mode: EditMode): Tool<typeof symbolParameters> {
  return { name: "references", description: "Find a symbol's uses.", ...lookingUp("references", 0, mode) };
}

function lookingUp(
  service: "definitions" | "references",
  around: number,
  mode: EditMode,
): Omit<Tool<typeof symbolParameters>, "name" | "description"> {
  return {
    parameters: symbolParameters,
    effect: "read",
    async run(input, context) {
      const spot = await findSymbol(input, context);
      return listSpots(
        await required(context.language)[service](spot, context.signal),
        around,
        mode,
        context,
      );
    },
  };
}

/** The first place on a line where a name stands by itself. Of `a.b`, that is `b`. */
export async function findSymbol(
  input: z.infer<typeof symbolParameters>,
  context: ToolContext,
): Promise<SourceLocation> {
  const { place, file } = await openFile(context, await context.authorizePath(input.path));
  const literal = input.symbol.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const whole = new RegExp(`(?<![\\p{L}\\p{N}_$])${literal}(?![\\p{L}\\p{N}_$])`, "u");
  const line = input.line - 1;
  const column = file.line(line)?.search(whole) ?? -1;
  if (column >= 0) return { path: place.path, line, column: column + input.symbol.lastIndexOf(".") + 1 };

  const others = file.lines().flatMap((text, index) => (whole.test(text) ? [index + 1] : []));
  const [nearest] = others.sort((a, b) => Math.abs(a - input.line) - Math.abs(b - input.line));
  const hint = nearest === undefined ? "nor anywhere else in it" : `but it is on line ${nearest}`;
  throw new Error(`${input.symbol} is not on line ${input.line} of ${place.label}, ${hint}.`);
}

async function listSpots(
  spots: readonly SourceLocation[],
  around: number,
  mode: EditMode,
  context: ToolContext,
): Promise<ToolResult> {
  const { folders } = context.workspace;
  const listed = spots.slice(0, MAX_SPOTS);
  const rows: string[] = [];
  const shown: Shown[] = [];
  let room = LIMITS.total;
  for (const path of new Set(listed.map((spot) => spot.path))) {
    const lines = listed.filter((spot) => spot.path === path).map(({ line }) => line);
    if (room <= 0 || !context.mayShow(path)) {
      rows.push(`${labelIn(folders, path)}, line ${lines.map((line) => line + 1).join(", ")}`);
      continue;
    }
    const { place, file } = await openFile(context, locate(folders, path));
    const spans = lines.map((line) => widened({ start: line, end: line + 1 }, around, file.lineCount));
    const { text, seen } = listLines(file, spans, mode, LIMITS);
    rows.push(heading(place.label, file, mode), text);
    shown.push(showing(path, file, seen));
    room -= text.length;
  }
  if (spots.length > listed.length) rows.push(`[${spots.length - listed.length} more]`);
  return { text: rows.join("\n") || "The language service found nothing. Use search.", shown };
}
