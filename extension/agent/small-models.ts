// The simpler prompt and tools that a model of up to about two billion parameters needs in order to finish a task.
import { fenced } from "../base/wording.ts";
import type { ToolSchema } from "../dialects/messages.ts";
import type { ShownLines } from "../edits/shown-lines.ts";
import { DEFAULT_LINES, showPage } from "../tools/built-in/read.ts";
import { openFile } from "../tools/files/open-file.ts";
import type { Prompt } from "./prompts.ts";
import type { Turn } from "./turn.ts";

/** A small model can follow only a few plain rules. */
export const SMALL_MODEL_PROMPT = `You are a coding agent. Do what the user asks by calling a tool.
To change a file, call edit. To create a file, call write. If you have not seen the code, call search or read first.`;

/** Given more tools, a small model picks whichever shares a word with the prompt. */
const TOOLS = ["read", "search", "edit", "write"];
/** Without these descriptions, a small model makes up an absolute path, and takes `old` for the name of what is to change. */
const HINTS: Partial<Record<string, string>> = {
  path: "Relative, as the user wrote it",
  old: "The whole lines to change, copied exactly from the file",
  new: "The same lines after the change",
};

const FILE_NAME = /[\p{L}\p{N}_./-]+\.\w+/gu;
const MAX_NAMES = 20;
const MAX_FILES = 3;
const MAX_CHARACTERS = 6000;

/** Optional parameters are left out, because a small model fills in every one, mostly with a wrong value. */
export function toolsForSmallModel(tools: readonly ToolSchema[]): ToolSchema[] {
  return tools
    .filter(({ name }) => TOOLS.includes(name))
    .map(({ name, description, parameters }) => {
      const { properties, required = [] } = parameters;
      const hinted = required.map(
        (key) => [key, { ...properties[key], ...(HINTS[key] && { description: HINTS[key] }) }] as const,
      );
      return {
        name,
        description: "old" in properties ? "Change some lines of a file." : description,
        parameters: { ...parameters, properties: Object.fromEntries(hinted) },
      };
    });
}

/**
 * Attaches to a prompt the short files that it names, if they can be read without asking. Otherwise a small model
 * guesses their contents, and then repeats its guess.
 */
export async function withNamedFiles(prompt: Prompt, { session, checker, context }: Turn): Promise<Prompt> {
  const { editMode } = session.header;
  const { authorizePath } = checker.pathAccess("read");
  const attached = new Set(prompt.shown?.map(({ path }) => path));
  const files: { label: string; text: string; shown: ShownLines[] }[] = [];
  for (const name of prompt.text.match(FILE_NAME)?.slice(0, MAX_NAMES) ?? []) {
    const opened = await authorizePath(name)
      .then((resolved) => openFile({ ...context, seenFiles: session.seenFiles }, resolved))
      .catch(() => undefined);
    if (!opened || attached.has(opened.resolved.path) || opened.file.text.length > MAX_CHARACTERS) continue;
    const { label, path } = opened.resolved;
    const page = { start: 0, count: DEFAULT_LINES, whole: false, raw: editMode === "replace" };
    const { text, shown = [] } = showPage(opened, page, editMode);
    attached.add(path);
    if (files.push({ label, text: `The file ${label}:\n${fenced(text)}`, shown }) === MAX_FILES) break;
  }
  if (files.length === 0) return prompt;
  return {
    ...prompt,
    attachment: [prompt.attachment, ...files.map(({ text }) => text)].filter(Boolean).join("\n\n"),
    labels: [...(prompt.labels ?? []), ...files.map(({ label }) => label)],
    shown: [...(prompt.shown ?? []), ...files.flatMap(({ shown }) => shown)],
  };
}
