import { basename } from "node:path";
import * as vscode from "vscode";
import type { Environment } from "./agent/agent.ts";
import { activateEquipment } from "./editor/approvals/activate.ts";
import { Chat } from "./editor/chat/chat.ts";
import { Mentions } from "./editor/chat/mentions/mentions.ts";
import { answerRequests } from "./editor/chat/requests.ts";
import { HELP } from "./editor/chat/slash-commands.ts";
import { ChatView } from "./editor/chat/view.ts";
import { registerInlineEdit } from "./editor/inline/register.ts";
import type { ModelView } from "./editor/models/view.ts";
import { activateEditing } from "./editor/review/activate.ts";
import { showEditStatistics } from "./editor/review/statistics.ts";
import { selectModel } from "./editor/select-model.ts";
import { Branches } from "./editor/sessions/branches.ts";
import { SessionCommands } from "./editor/sessions/commands.ts";
import { importSessions } from "./editor/sessions/import.ts";
import { changeSetting, readSettings } from "./editor/settings.ts";
import { LocalModel } from "./models/local-model.ts";
import { unloadModel } from "./models/worker-control.ts";
import { dataHome, installationAt } from "./paths.ts";
import { SessionStore } from "./sessions/store.ts";

export function activate(context: vscode.ExtensionContext): void {
  const home = dataHome();
  const installation = installationAt(context.asAbsolutePath("dist"));
  const { ripgrep } = installation;
  const model = new LocalModel({
    home,
    installation,
    settings: () => ({ ...readSettings(), path: readSettings().model }),
  });
  const { workspace, review, ledger } = activateEditing(context);
  const store = new SessionStore(home);
  const equipment = activateEquipment(context, home);
  const environment: Environment = { store, model, workspace, equipment, ripgrep, settings: readSettings };
  const view = new ChatView(vscode.Uri.joinPath(context.extensionUri, "dist", "webview"));
  const chat = new Chat(environment, describeModel, view, context.workspaceState);
  const sessions = new SessionCommands(store, chat);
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
    selectModel,
    unloadModel: async () =>
      chat.tell((await unloadModel(home)) ? "The model is unloaded." : "No model is loaded."),
    toggleThinking: (level) => changeSetting("thinking", level ? level === "on" : !readSettings().thinking),
    showEditStatistics: () => showEditStatistics(store),
    help: () => chat.tell(HELP),
    openSettings: () =>
      vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
    openFolder: () => vscode.commands.executeCommand("vscode.openFolder"),
  };

  context.subscriptions.push(
    chat,
    view,
    model,
    answerRequests({ chat, view, review, branches, mentions: new Mentions(ripgrep) }),
    registerInlineEdit(environment, ledger, chat),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`ds4.${name}`, (argument: unknown) =>
        chat.attempt(() => run(typeof argument === "string" ? argument : undefined)),
      ),
    ),
  );
}

function describeModel(): ModelView {
  const name = basename(readSettings().model, ".gguf");
  const card = {
    key: "select",
    title: "No model is selected",
    lines: ["Choose a GGUF file: DeepSeek V4, or a smaller ChatML model such as Qwen."],
    actions: [{ id: "select", label: "Select Model", primary: true }],
  };
  return { name, cards: name ? [] : [card] };
}
