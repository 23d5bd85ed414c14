// The composer's choices of mode and of thinking.
import * as vscode from "vscode";
import type { Mode } from "../../agent/approvals/question.ts";
import type { Thinking } from "../../dialects/messages.ts";
import { changeSetting, readSettings } from "../settings.ts";
import type { Chat } from "./chat.ts";

const MODES = [
  { mode: "ask", label: "Ask", detail: "Edits files, and asks before commands and other risks" },
  { mode: "plan", label: "Plan", detail: "Only reads, and answers with a plan" },
  { mode: "everything", label: "Run Everything", detail: "Never asks" },
] as const;

export async function selectMode(chat: Chat): Promise<void> {
  const rows = MODES.map((row) => ({
    ...row,
    description: row.mode === chat.current.agent.mode ? "current" : "",
  }));
  const picked = await vscode.window.showQuickPick(rows, {
    placeHolder: "What may the agent do in this session?",
  });
  if (picked) await enter(picked.mode, chat);
}

export function toggleMode(mode: Mode, chat: Chat): Promise<void> {
  return enter(chat.current.agent.mode === mode ? "ask" : mode, chat);
}

/** Goes to that level, or else to the next of those that the model has. */
export async function changeThinking(levels: readonly Thinking[], wanted?: string): Promise<void> {
  const next = levels[(levels.indexOf(readSettings().thinking) + 1) % levels.length];
  const level = wanted ? levels.find((level) => level === wanted) : next;
  if (!level || levels.length < 2)
    throw new Error(`This model's thinking can only be ${levels.join(" or ")}.`);
  await changeSetting("thinking", level);
}

async function enter(mode: Mode, chat: Chat): Promise<void> {
  const { agent } = chat.current;
  if (mode === "everything" && agent.mode !== mode && !(await confirmEverything())) return;
  agent.mode = mode;
  chat.refresh();
  await chat.reveal();
}

async function confirmEverything(): Promise<boolean> {
  const detail =
    "The agent will run any command, change any file and visit any page, with all your rights. " +
    "Text in a file or a page can mislead it. The mode is never saved with the session.";
  const question = "Run everything without asking?";
  return (
    (await vscode.window.showWarningMessage(question, { modal: true, detail }, "Run Everything")) !==
    undefined
  );
}
