// What the model must know beyond the cached prefix. It is worked out from what the model still sees,
// so whatever a compaction has dropped is told again.
import { existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { cut } from "../edits/listing.ts";
import { messageOf } from "../errors.ts";
import type { Entry } from "../sessions/entries.ts";
import type { Session } from "../sessions/session.ts";
import { contains, labelIn, resolveLinks, rootsOf } from "../tools/confine.ts";
import { PathRules } from "./approvals/paths.ts";
import type { Mode } from "./approvals/question.ts";
import type { Environment } from "./environment.ts";

export const INSTRUCTIONS_FILE = "AGENTS.md";
const LONGEST_INSTRUCTIONS = 32_000;

// Journals are searched for these beginnings: do not reword them.
const PLAN_MODE = "Plan mode is ";
const PLANNING = `${PLAN_MODE}on.`;
const USERS_OWN = "The user's standing instructions:";

type Surroundings = Pick<Environment, "workspace" | "equipment">;

interface Instructions {
  readonly heading: string;
  readonly path: string;
}

/** The notes that are missing from a context, or out of date in it. */
export async function briefing(
  { context, entries }: Pick<Session, "context" | "entries">,
  mode: Mode,
  surroundings: Surroundings,
): Promise<string[]> {
  const notes: string[] = [];
  for (const { heading, path } of instructionFiles(context, surroundings)) {
    const text = await readInstructions(path, surroundings);
    const note = `${heading}\n${text}`;
    if (text && latestNote(context, heading) !== note) notes.push(note);
  }
  if (mode === "plan" && !isPlanning(context))
    notes.push(`${PLANNING} Edits and commands are refused. Look into the task, and answer with a plan.`);
  // By the whole history, which is what a reopened session takes its mode from.
  if (mode !== "plan" && isPlanning(entries))
    notes.push(`${PLAN_MODE}off. You may edit and run commands again.`);
  return notes;
}

export function isPlanning(entries: readonly Entry[]): boolean {
  return latestNote(entries, PLAN_MODE)?.startsWith(PLANNING) ?? false;
}

function latestNote(entries: readonly Entry[], beginning: string): string | undefined {
  return entries.findLast(({ role, text }) => role === "note" && text.startsWith(beginning))?.text;
}

/** The user's, each root's, and those of the folders around files that were read or changed, outermost first. */
function instructionFiles(context: readonly Entry[], { workspace, equipment }: Surroundings): Instructions[] {
  const roots = rootsOf(workspace.folders).map(({ path }) => path);
  const touched = context.flatMap(({ role, shown = [] }) =>
    shown.filter(({ read, edit }) => role === "user" || (read ?? edit)).map(({ path }) => dirname(path)),
  );
  const nested = [...new Set(touched)].flatMap((folder) =>
    roots.flatMap((root) => foldersDownTo(folder, root)),
  );
  const rules = new PathRules(workspace.folders, equipment.home, equipment.permissions.excluded());

  const projects = [...new Set([...roots, ...nested])].flatMap((folder) => {
    const written = join(folder, INSTRUCTIONS_FILE);
    if (!existsSync(written)) return [];
    // Nobody is asked, so a link must not bring in what would ask.
    const path = resolveLinks(written);
    const heading = `Instructions for the files in and below the folder of ${labelIn(workspace.folders, written)}:`;
    return rules.concerns({ path, written }, "read").length === 0 ? [{ heading, path }] : [];
  });
  const own = join(equipment.home, INSTRUCTIONS_FILE);
  return [...(existsSync(own) ? [{ heading: USERS_OWN, path: resolveLinks(own) }] : []), ...projects];
}

/** A dependency's instructions are a stranger's words. */
function foldersDownTo(folder: string, root: string): string[] {
  const names = contains(root, folder) ? relative(root, folder).split(sep) : [];
  const foreign = names.findIndex((name) => ["node_modules", "site-packages", "vendor"].includes(name));
  const own = foreign < 0 ? names : names.slice(0, foreign);
  return own.map((_, depth) => join(root, ...own.slice(0, depth + 1)));
}

async function readInstructions(path: string, { workspace }: Surroundings): Promise<string> {
  try {
    const text = (await workspace.read(path))?.text.replaceAll("\r\n", "\n").trim() ?? "";
    const isCut = text.length > LONGEST_INSTRUCTIONS;
    return isCut ? `${cut(text, LONGEST_INSTRUCTIONS)}\n[too long to show in full; read the rest]` : text;
  } catch (error) {
    return `[could not be read: ${messageOf(error)}]`;
  }
}
