import * as z from "zod";
import { wholeWord } from "../../base/wording.ts";
import type { EditMode } from "../../edits/modes.ts";
import { requireLanguageServices, type SourceLocation } from "../../workspace/language.ts";
import { labelIn, resolvePath } from "../../workspace/paths.ts";
import { Excerpts } from "../files/excerpts.ts";
import { openFile } from "../files/open-file.ts";
import { defineTool, type Tool, type ToolContext, type ToolResult } from "../tool.ts";

const MAX_LOCATIONS = 50;
const LIMITS = { line: 200, total: 10_000 };
const LINES_OF_CONTEXT = 2;

export const symbolParameters = z.strictObject({
  path: z.string(),
  line: z.int().min(1),
  symbol: z.string().min(1),
});

/** Returns the `definition` and `references` tools, which differ only in the service that they ask. */
export function symbolTools(mode: EditMode): Tool[] {
  const lookup = (name: string, description: string, service: "definitions" | "references", around: number) =>
    defineTool({
      name,
      description,
      validator: symbolParameters,
      effect: "read",
      async run(input, context) {
        const symbol = await findSymbol(input, context);
        const locations = await requireLanguageServices(context.language)[service](symbol, context.signal);
        return listLocations(locations, around, mode, context);
      },
    });
  return [
    lookup("definition", "Find where a symbol on that line is defined.", "definitions", LINES_OF_CONTEXT),
    lookup("references", "Find a symbol's uses.", "references", 0),
  ];
}

/** Finds the symbol's first occurrence as a whole word on the given line. For `a.b`, the location is that of `b`. */
export async function findSymbol(
  input: z.infer<typeof symbolParameters>,
  context: ToolContext,
): Promise<SourceLocation> {
  const { resolved, file } = await openFile(context, await context.authorizePath(input.path));
  const whole = wholeWord(input.symbol);
  const line = input.line - 1;
  const column = file.line(line)?.search(whole) ?? -1;
  if (column >= 0) return { path: resolved.path, line, column: column + input.symbol.lastIndexOf(".") + 1 };

  const others = file.lines().flatMap((text, index) => (whole.test(text) ? [index + 1] : []));
  const [nearest] = others.sort((a, b) => Math.abs(a - input.line) - Math.abs(b - input.line));
  const hint = nearest === undefined ? "nor anywhere else in it" : `but it is on line ${nearest}`;
  throw new Error(`${input.symbol} is not on line ${input.line} of ${resolved.label}, ${hint}.`);
}

async function listLocations(
  locations: readonly SourceLocation[],
  around: number,
  mode: EditMode,
  context: ToolContext,
): Promise<ToolResult> {
  const { folders } = context.workspace;
  const listed = locations.slice(0, MAX_LOCATIONS);
  const excerpts = new Excerpts();
  for (const path of new Set(listed.map((location) => location.path))) {
    const matches = listed.filter((location) => location.path === path).map(({ line }) => line);
    const label = labelIn(folders, path);
    if (excerpts.text.length >= LIMITS.total || !context.mayShow(path)) {
      excerpts.addText(`${label}, line ${matches.map((line) => line + 1).join(", ")}`);
    } else {
      const { file } = await openFile(context, resolvePath(folders, path));
      excerpts.addFile({ path, label, file, matches }, around, mode, LIMITS);
    }
  }
  if (locations.length > listed.length) excerpts.addText(`[${locations.length - listed.length} more]`);
  if (locations.length === 0) excerpts.addText("The language service found nothing. Use search.");
  return excerpts.toResult();
}
