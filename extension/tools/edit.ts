import * as z from "zod";
import { resolveNumbered, resolveTagged } from "../edits/anchored.ts";
import type { AnchoredMode, WrittenHunk } from "../edits/changes.ts";
import { parseChanges } from "../edits/changes.ts";
import type { EditMode } from "../edits/modes.ts";
import { Refusal } from "../edits/refusal.ts";
import { resolveReplacement } from "../edits/replace.ts";
import { foreseeRefusal, isBeingWritten } from "./foresee.ts";
import type { Plan, Resolve } from "./revise.ts";
import { reviseFile } from "./revise.ts";
import type { Tool, ToolContext, ToolResult } from "./tool.ts";

const tagParameters = z.strictObject({ path: z.string(), changes: z.string() });
const crcParameters = z.strictObject({ path: z.string(), crc: z.string(), changes: z.string() });
const replaceParameters = z.strictObject({ path: z.string(), old: z.string(), new: z.string() });

const HUNKS =
  "changes holds all of a file's hunks: each is a header line, then the new lines without prefixes.";
const ESCAPE = "Put \\ before a new line that looks like a header.";

const tagTool: Tool<typeof tagParameters> = {
  name: "edit",
  description:
    `${HUNKS} @10:tk replaces line 10, @11:hm-13:jk lines 11 to 13 (no new lines: deletes); ` +
    `@13:jk+ inserts after 13, @0+ at the top. Copy LINE:TAG as shown; it stays valid after other edits. ${ESCAPE}`,
  parameters: tagParameters,
  effect: "edit",
  run: ({ path, changes }, context) =>
    edit(
      path,
      anchored("tag", "", () => parseAll(changes, "tag")),
      context,
    ),
  foresee: (soFar, context) => foreseeAnchored("tag", soFar, context),
};

const crcTool: Tool<typeof crcParameters> = {
  name: "edit",
  description:
    `${HUNKS} @10 replaces line 10, @11-13 lines 11 to 13 (no new lines: deletes); ` +
    `@13+ inserts after 13, @0+ at the top. Give the file's latest crc, and numbers as they are under it. ${ESCAPE}`,
  parameters: crcParameters,
  effect: "edit",
  run: ({ path, crc, changes }, context) =>
    edit(
      path,
      anchored("crc", crc, () => parseAll(changes, "crc")),
      context,
    ),
  foresee: (soFar, context) => foreseeAnchored("crc", soFar, context),
};

const replaceTool: Tool<typeof replaceParameters> = {
  name: "edit",
  description: "Replace old, which must match exactly once, with new. A line [upto] in old skips its middle.",
  parameters: replaceParameters,
  effect: "edit",
  run: (input, context) => edit(input.path, replacing(input.old, input.new), context),
  async foresee(soFar, context) {
    const { path, old } = soFar;
    if (path === undefined || old === undefined || !isBeingWritten("new", soFar)) return undefined;
    return foreseeRefusal(path, old, replacing(old, ""), context);
  },
};

export function editTool(mode: EditMode): Tool {
  return { tag: tagTool, crc: crcTool, replace: replaceTool }[mode];
}

async function edit(path: string, plan: Plan, context: ToolContext): Promise<ToolResult> {
  return reviseFile(await context.admit(path), plan, context);
}

function replacing(old: string, replacement: string): Plan {
  return { mode: "replace", resolve: (file, memory) => [resolveReplacement(old, replacement, file, memory)] };
}

function anchored(mode: AnchoredMode, crc: string, parse: () => WrittenHunk[]): Plan {
  const resolve: Resolve = (file, memory) =>
    mode === "tag" ? resolveTagged(parse(), memory) : resolveNumbered(parse(), crc, file, memory);
  return { mode, resolve };
}

function parseAll(changes: string, mode: AnchoredMode): WrittenHunk[] {
  const hunks = parseChanges(changes, mode);
  if (hunks.length === 0) throw new Refusal("changes is empty.");
  const idle = hunks.find(({ inserts, lines }) => inserts && lines.length === 0);
  if (idle) throw new Refusal(`${idle.header} has no lines to insert.`);
  return hunks;
}

async function foreseeAnchored(
  mode: AnchoredMode,
  soFar: Readonly<Record<string, string>>,
  context: ToolContext,
): Promise<ToolResult | undefined> {
  const { path, crc = mode === "tag" ? "" : undefined, changes = "" } = soFar;
  if (path === undefined || crc === undefined || !isBeingWritten("changes", soFar)) return undefined;
  const complete = changes.slice(0, changes.lastIndexOf("\n") + 1);
  const deciding = [crc, complete.split("\n", 1), complete.match(/^@\d.*/gm)].join("\n");
  return foreseeRefusal(
    path,
    deciding,
    anchored(mode, crc, () => parseChanges(complete, mode)),
    context,
  );
}
