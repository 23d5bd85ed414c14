import * as z from "zod";
import { AGAIN, type AnchoredMode, isAgain } from "../../edits/headers.ts";
import type { EditPart } from "../../edits/held-edit.ts";
import type { EditMode } from "../../edits/modes.ts";
import { parseChanges, type ParsedChanges } from "../../edits/parse-changes.ts";
import { EditRefusal } from "../../edits/refusal.ts";
import { parseCrc } from "../../edits/resolve-anchored.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { editingMethods, type EditRequest } from "../editing/apply-edit.ts";
import { expandCopy } from "../editing/copy-lines.ts";
import { checkPartialEdit, isBeingWritten, UNFINISHED } from "../editing/partial-edit.ts";
import { defineTool, type Tool, type ToolContext } from "../tool.ts";

const tagParameters = z.strictObject({ path: z.string(), changes: z.string() });
const crcParameters = z.strictObject({ path: z.string(), crc: z.string(), changes: z.string() });
const replaceParameters = z.strictObject({ path: z.string(), old: z.string(), new: z.string() });

type AnchoredInput = z.infer<typeof tagParameters> & { crc?: string };

const HUNKS_HELP =
  "changes holds all of a file's hunks: each is a header line, then the new lines without prefixes.";
const ESCAPE_HELP = "Put \\ before a new line that looks like a header.";
const copyHelp = (range: string) =>
  `A new line @copy [PATH] ${range} [+N|-N] stands for those lines, indented by N.`;

const DESCRIPTIONS = {
  tag:
    `${HUNKS_HELP} @10:tk replaces line 10, @11:hm-13:jk lines 11 to 13 (no new lines: deletes); ` +
    `@13:jk+ inserts after 13, @0+ at the top. Copy LINE:TAG as shown; it stays valid after other edits. ` +
    `${copyHelp("11:hm-13:jk")} ${ESCAPE_HELP}`,
  crc:
    `${HUNKS_HELP} @10 replaces line 10, @11-13 lines 11 to 13 (no new lines: deletes); ` +
    `@13+ inserts after 13, @0+ at the top. Give the file's latest crc, and numbers as they are under it. ` +
    `${copyHelp("11-13")} ${ESCAPE_HELP}`,
};

export function editTool(mode: EditMode): Tool {
  return mode === "replace" ? replaceTool : anchoredTool(mode);
}

function anchoredTool(mode: AnchoredMode): Tool {
  return defineTool<AnchoredInput>({
    name: "edit",
    description: DESCRIPTIONS[mode],
    validator: mode === "tag" ? tagParameters : crcParameters,
    ...editingMethods<AnchoredInput>((resolved, { changes, crc }, context) =>
      anchoredRequest(resolved, mode, parseChanges(changes), crc, context),
    ),
    async validatePartial(soFar, context) {
      const { path, crc, changes = "" } = soFar;
      const lacksCrc = mode === "crc" && crc === undefined;
      if (path === undefined || lacksCrc || !isBeingWritten("changes", soFar)) return undefined;
      const { again, hunks } = parseChanges(changes.slice(0, changes.lastIndexOf("\n") + 1));
      // The last hunk may get more lines, so only its header can be checked.
      const last = hunks.pop();
      if (last) hunks.push({ header: last.header, lines: [UNFINISHED] });
      return checkPartialEdit(
        JSON.stringify([path, crc, again, hunks.map(({ header }) => header)]),
        async () => anchoredRequest(await context.authorizePath(path), mode, { again, hunks }, crc, context),
        context,
      );
    },
  });
}

const replaceTool = defineTool({
  name: "edit",
  description: "Replace old, which must match exactly once, with new. A line [upto] in old skips its middle.",
  validator: replaceParameters,
  ...editingMethods<z.infer<typeof replaceParameters>>((resolved, input, { nextInputs }) => {
    const following = (nextInputs?.() ?? [])
      .flatMap((next) => replaceParameters.safeParse(next).data ?? [])
      .filter(({ path }) => path === input.path);
    return { ...replaceRequest(resolved, input), following };
  }),
  async validatePartial(soFar, context) {
    const { path, old } = soFar;
    if (path === undefined || old === undefined || isAgain(old) || !isBeingWritten("new", soFar))
      return undefined;
    const requestSoFar = async () =>
      replaceRequest(await context.authorizePath(path), { old, new: UNFINISHED });
    return checkPartialEdit(JSON.stringify([path, old]), requestSoFar, context);
  },
});

function replaceRequest(resolved: ResolvedPath, input: { old: string; new: string }): EditRequest {
  const again = isAgain(input.old);
  const hasText = input.new.trim() !== "" && !isAgain(input.new);
  if (again ? hasText : isAgain(input.new)) {
    const refusals = [
      new EditRefusal(`${AGAIN} goes in old, with an empty new. A correction is an edit of its own.`),
    ];
    return { resolved, mode: "replace", again, parts: [], refusals };
  }
  return { resolved, mode: "replace", again, parts: again ? [] : [{ old: input.old, new: input.new }] };
}

/** Builds the request for parsed hunks, with each `@copy` line replaced by the lines that it refers to. */
async function anchoredRequest(
  resolved: ResolvedPath,
  mode: AnchoredMode,
  { again, hunks }: ParsedChanges,
  crc: string | undefined,
  context: ToolContext,
): Promise<EditRequest> {
  const parts: EditPart[] = [];
  const refusals: EditRefusal[] = [];
  for (const { header, lines } of hunks) {
    try {
      const expanded: string[][] = [];
      for (const line of lines)
        expanded.push(typeof line === "string" ? [line] : await expandCopy(line, resolved, mode, context));
      parts.push({ header, lines: expanded.flat(), ...(crc !== undefined && { version: parseCrc(crc) }) });
    } catch (error) {
      if (!(error instanceof EditRefusal)) throw error;
      refusals.push(new EditRefusal(`${header.trim()}: ${error.message}`, error.linesToShow));
    }
  }
  return { resolved, mode, again, parts, refusals };
}
