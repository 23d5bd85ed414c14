import * as vscode from "vscode";
import type { Environment } from "./agent/agent.ts";
import { Chat } from "./editor/chat/chat.ts";
import { answerRequests } from "./editor/chat/requests.ts";
import { ChatView } from "./editor/chat/view.ts";
import { activateEditing } from "./editor/review/activate.ts";
import { selectModel } from "./editor/select-model.ts";
import { changeSetting, onSettingsChange, readSettings } from "./editor/settings.ts";
import { LocalModel } from "./models/local-model.ts";
import { dataHome, installationAt } from "./paths.ts";
import { SessionStore } from "./sessions/store.ts";

export function activate(context: vscode.ExtensionContext): void {
  const home = dataHome();
  const installation = installationAt(context.asAbsolutePath("dist"));
  const model = new LocalModel({
    home,
    installation,
    settings: () => ({ path: readSettings().model, contextSize: readSettings().contextSize }),
  });
  const { workspace } = activateEditing(context);
  const store = new SessionStore(home);
  const environment: Environment = {
    store,
    model,
    workspace,
    ripgrep: installation.ripgrep,
    settings: readSettings,
  };
  const view = new ChatView(vscode.Uri.joinPath(context.extensionUri, "dist", "webview"));
  const chat = new Chat(environment, view, context.workspaceState);

  const commands: Record<string, () => unknown> = {
    newSession: () => chat.begin(),
    stop: () => chat.current.stop(),
    selectModel,
    toggleThinking: () => changeSetting("thinking", !readSettings().thinking),
    openFolder: () => vscode.commands.executeCommand("vscode.openFolder"),
  };

  context.subscriptions.push(
    chat,
    view,
    model,
    answerRequests(chat, view),
    onSettingsChange(() => chat.refresh()),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`ds4.${name}`, () => chat.attempt(run)),
    ),
  );
}
