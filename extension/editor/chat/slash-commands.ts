import * as vscode from "vscode";
import type { Suggestion } from "../../core/state.ts";

interface SlashCommand {
  /** The palette's command that does the same, without its `ds4.` prefix. */
  readonly command: string;
  readonly argument?: string;
  readonly summary: string;
}

const COMMANDS = new Map<string, SlashCommand>([
  ["new", { command: "newSession", summary: "Begin a new session" }],
  ["switch", { command: "switchSession", argument: "id", summary: "Go to another session" }],
  ["list", { command: "listSessions", summary: "List all sessions" }],
  ["rename", { command: "renameSession", argument: "title", summary: "Rename this session" }],
  ["save", { command: "saveSession", summary: "Save this session's cache now" }],
  ["compact", { command: "compactSession", summary: "Summarize, to free up context" }],
  ["history", { command: "showHistory", summary: "Go back to an earlier message" }],
  ["export", { command: "exportSession", summary: "Open this session as Markdown" }],
  ["strip", { command: "stripSession", argument: "id", summary: "Delete a session's cache, not its text" }],
  ["del", { command: "deleteSession", argument: "id", summary: "Delete a session" }],
  ["think", { command: "toggleThinking", argument: "level", summary: "Set thinking to off, on or max" }],
  ["plan", { command: "togglePlanMode", summary: "Turn read-only planning on or off" }],
  ["model", { command: "selectModel", summary: "Select a model" }],
  ["help", { command: "help", summary: "Show commands and keys" }],
]);

/** A path such as `/usr/bin` at the start of a prompt is no command. */
const INVOCATION = /^\/([a-z]+)(?:\s+(.*))?$/s;

/** The function that runs the command which the text spells, if it spells one. */
export function parseSlashCommand(text: string): (() => Thenable<unknown>) | undefined {
  const [, name = "", argument] = INVOCATION.exec(text.trim()) ?? [];
  const known = COMMANDS.get(name);
  if (!known && name && !argument) throw new Error(`There is no command /${name}. /help lists them.`);
  if (known && argument && !known.argument) throw new Error(`/${name} takes nothing after it.`);
  if (known && argument && known.argument !== "title" && /\s/.test(argument))
    throw new Error(`/${name} takes one word after it.`);
  return known && (() => vscode.commands.executeCommand(`ds4.${known.command}`, argument));
}

export function suggestSlashCommands(prefix: string): Suggestion[] {
  return [...COMMANDS]
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, { summary }]) => ({ label: `/${name}`, detail: summary, text: `/${name}` }));
}

export const HELP = [
  "| Command | Effect |",
  "| - | - |",
  ...[...COMMANDS].map(
    ([name, { argument, summary }]) => `| **/${name}**${argument ? ` [${argument}]` : ""} | ${summary} |`,
  ),
  "",
  "The first characters of an id are enough.",
  "",
  "| Key | Effect |",
  "| - | - |",
  "| **@** | Attach a file, a folder, a symbol, the problems or the git diff |",
  "| **Enter** | Send, or queue during a turn |",
  "| **Shift+Enter** | Begin a new line |",
  "| **Up** | Recall a prompt |",
  "| **Escape** | Stop |",
].join("\n");
