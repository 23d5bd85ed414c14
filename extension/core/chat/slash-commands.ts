// Tells a slash command from a prompt, and completes and explains the commands.
import type { Suggestion } from "../state.ts";
import type { Chat } from "./chat.ts";
import { CHAT_COMMANDS as commands, type ChatCommand } from "./commands.ts";

interface SlashCommand {
  readonly run: ChatCommand;
  /** What may follow the command. Only a title may have several words. */
  readonly argument?: "id" | "title" | "level";
  readonly summary: string;
}

const SLASH_COMMANDS = new Map<string, SlashCommand>([
  ["new", { run: commands.newSession, summary: "Begin a new session" }],
  ["switch", { run: commands.switchSession, argument: "id", summary: "Go to another session" }],
  ["list", { run: commands.listSessions, summary: "List all sessions" }],
  ["rename", { run: commands.renameSession, argument: "title", summary: "Rename this session" }],
  ["save", { run: commands.saveSession, summary: "Save this session's cache now" }],
  ["compact", { run: commands.compactSession, summary: "Summarize, to free up context" }],
  ["history", { run: commands.showHistory, summary: "Go back to an earlier message" }],
  ["export", { run: commands.exportSession, summary: "Open this session as Markdown" }],
  [
    "strip",
    { run: commands.stripSession, argument: "id", summary: "Delete a session's cache, not its text" },
  ],
  ["del", { run: commands.deleteSession, argument: "id", summary: "Delete a session" }],
  ["think", { run: commands.toggleThinking, argument: "level", summary: "Set thinking to off, on or max" }],
  ["now", { run: commands.answerNow, summary: "End this reply's thinking, and answer now" }],
  ["plan", { run: commands.togglePlanMode, summary: "Turn read-only planning on or off" }],
  ["model", { run: commands.selectModel, summary: "Select a model" }],
  ["help", { run: showHelp, summary: "Show commands and keys" }],
]);

/** A path such as `/usr/bin` at the start of a prompt does not match. */
const INVOCATION = /^\/([a-z]+)(?:\s+(.*))?$/s;

/** Handles Enter in the composer: runs the slash command that the text spells, or else sends it as a prompt. */
export async function submit(chat: Chat, text: string): Promise<void> {
  await chat.composer.clear(text);
  const [, name = "", argument] = INVOCATION.exec(text.trim()) ?? [];
  const mistake = name && findMistake(name, argument);
  if (mistake) {
    chat.composer.restore([{ text }]);
    throw new Error(mistake);
  }
  const command = SLASH_COMMANDS.get(name);
  await (command ? command.run(chat, argument) : chat.current.send(chat.composer.takePrompt(text)));
}

/** An unknown name with more words after it is no mistake: it is a prompt such as "/tmp is full". */
function findMistake(name: string, argument: string | undefined): string | undefined {
  const command = SLASH_COMMANDS.get(name);
  if (!command) return argument ? undefined : `There is no command /${name}. /help lists them.`;
  if (!argument || command.argument === "title") return undefined;
  if (!command.argument) return `/${name} takes nothing after it.`;
  return /\s/.test(argument) ? `/${name} takes one word after it.` : undefined;
}

export function suggestSlashCommands(prefix: string): Suggestion[] {
  return [...SLASH_COMMANDS]
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, { summary }]) => ({ label: `/${name}`, detail: summary, text: `/${name}` }));
}

export function showHelp(chat: Chat): Promise<void> {
  const lines = [
    "| Command | Effect |",
    "| - | - |",
    ...[...SLASH_COMMANDS].map(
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
  ];
  return chat.tell(lines.join("\n"), "help");
}
