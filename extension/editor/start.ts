import * as vscode from "vscode";
import type { Environment } from "../agent/agent.ts";
import { activateToolset } from "./approvals/activate.ts";
import { Chat } from "./chat/chat.ts";
import { changeThinking, selectMode, toggleMode } from "./chat/choices.ts";
import { Mentions } from "./chat/mentions/mentions.ts";
import { answerRequests } from "./chat/requests.ts";
import { HELP } from "./chat/slash-commands.ts";
import { ChatView } from "./chat/view.ts";
import { registerInlineEdit } from "./inline/register.ts";
import { Models } from "./models/models.ts";
import { activateEditing } from "./review/activate.ts";
import { showEditStatistics } from "./sessions/edit-statistics.ts";
import { Branches } from "./sessions/branches.ts";
import { SessionCommands } from "./sessions/commands.ts";
import { importSessions } from "./sessions/import.ts";
import { readSettings } from "./settings.ts";
import { unloadModel } from "../models/worker-control.ts";
import { dataHome, installationAt } from "../base/paths.ts";
import { SessionStore } from "../sessions/store.ts";

/** Wires the extension together, on its first use. */
export function start(context: vscode.ExtensionContext): vscode.WebviewViewProvider {
  const home = dataHome();
  const installation = installationAt(context.asAbsolutePath("dist"));
  const { ripgrep } = installation;
  const model = new Models(context, home, installation);
  const { workspace, review, tracker } = activateEditing(context);
  const store = new SessionStore(home);
  const toolset = activateToolset(context, home);
  const environment: Environment = {
    store,
    model,
    workspace,
    toolset,
    installation,
    settings: readSettings,
  };
  const view = new ChatView(vscode.Uri.joinPath(context.extensionUri, "dist", "webview"));
  const chat = new Chat(environment, model, view, context.workspaceState);
  const sessions = new SessionCommands(store, chat, model, toolset);
  const branches = new Branches(store, chat, review);

  // The argument is what follows a slash command.
  const commands: Record<string, (argument?: string) => unknown> = {
    newSession: () => sessions.begin(),
    switchSession: (id) => (id ? sessions.open(id) : sessions.list()),
    listSessions: () => sessions.list(),
    saveSession: () => sessions.save(),
    renameSession: (title) => sessions.rename(title),
    stripSession: (id) => sessions.strip(id),
    deleteSession: (id) => sessions.delete(id),
    exportSession: () => sessions.export(),
    importSessions: () => importSessions(store, chat),
    showHistory: () => branches.pickTurn(),
    compactSession: () => chat.work((agent) => agent.compact()),
    continue: () => chat.continue(),
    stop: () => chat.current.stop(),
    unloadModel: async () =>
      chat.tell((await unloadModel(home)) ? "The model is unloaded." : "No model is loaded."),
    toggleThinking: async (level) => changeThinking(await model.thinkingLevels(), level),
    selectMode: () => selectMode(chat),
    togglePlanMode: () => toggleMode("plan", chat),
    toggleRunEverything: () => toggleMode("everything", chat),
    showEditStatistics: () => showEditStatistics(store),
    help: () => chat.tell(HELP, "help"),
    openSettings: () =>
      vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
    openFolder: () => vscode.commands.executeCommand("vscode.openFolder"),
  };

  context.subscriptions.push(
    chat,
    view,
    model,
    answerRequests({ chat, view, model, review, branches, mentions: new Mentions(ripgrep) }),
    registerInlineEdit(environment, tracker, chat),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`ds4.${name}`, (argument: unknown) =>
        chat.attempt(() => run(typeof argument === "string" ? argument : undefined)),
      ),
    ),
  );
  return view;
}
