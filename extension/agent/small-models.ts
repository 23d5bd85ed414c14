// What a model of up to about two billion parameters needs in order to finish a small task. No larger one gets any of it.
import type { ToolSchema } from "../dialects/messages.ts";
import type { Shown } from "../edits/shown.ts";
import { DEFAULT_LINES, showPage } from "../tools/built-in/read.ts";
import { openFile } from "../tools/files/open-file.ts";
import { fenced } from "../base/wording.ts";
import type { Prompt } from "./prompts.ts";
import type { Turn } from "./turn.ts";

/** It follows few rules, and only plain ones. */
export const SMALL_MODEL_PROMPT = `You are a coding agent. Do what the user asks by calling a tool.
To change a file, call edit. To create a file, call write. If you have not seen the code, call search or read first.`;

/** With more to choose from, it picks a tool by a word of the prompt. */
const TOOLS = ["read", "search", "edit", "write"];
/** Without these it makes up an absolute path, and takes `old` for the name of what is to change. */
const HINTS: Partial<Record<string, string>> = {
  path: "Relative, as the user wrote it",
  old: "The whole lines to change, copied exactly from the file",
  new: "The same lines after the change",
};

const FILE_NAME = /[\p{L}\p{N}_./-]+\.\w+/gu;
const MOST_NAMES = 20;
const MOST_FILES = 3;
const MOST_CHARACTERS = 6000;

/** Options are left out, since it gives each a value, and mostly a wrong one. */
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
 * The prompt, with the short files that it names and that can be read without asking. Otherwise the model guesses
 * at them, and then repeats its guess.
 */
export async function withNamedFiles(prompt: Prompt, { session, checker, context }: Turn): Promise<Prompt> {
  const { editMode } = session.header;
  const { authorizePath } = checker.pathAccess("read");
  const attached = new Set(prompt.shown?.map(({ path }) => path));
  const files: { label: string; text: string; shown: Shown[] }[] = [];
  for (const name of prompt.text.match(FILE_NAME)?.slice(0, MOST_NAMES) ?? []) {
    const source = await authorizePath(name)
      .then((place) => openFile({ ...context, snapshots: session.snapshots }, place))
      .catch(() => undefined);
    if (!source || attached.has(source.place.path) || source.file.text.length > MOST_CHARACTERS) continue;
    const { label, path } = source.place;
    const page = { start: 0, count: DEFAULT_LINES, whole: false, raw: editMode === "replace" };
    const { text, shown = [] } = showPage(source, page, editMode);
    attached.add(path);
    if (files.push({ label, text: `The file ${label}:\n${fenced(text)}`, shown }) === MOST_FILES) break;
  }
  if (files.length === 0) return prompt;
  return {
    ...prompt,
    attachment: [prompt.attachment, ...files.map(({ text }) => text)].filter(Boolean).join("\n\n"),
    labels: [...(prompt.labels ?? []), ...files.map(({ label }) => label)],
    shown: [...(prompt.shown ?? []), ...files.flatMap(({ shown }) => shown)],
  };
}
