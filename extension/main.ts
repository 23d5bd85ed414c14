// Activation comes with the first open file, so it loads next to nothing. The rest waits until it is used.
import * as vscode from "vscode";
import { EDIT_RANGE, registerQuickFix } from "./editor/inline/quick-fix.ts";
import { readStoredReviews, reviewFolder } from "./editor/review/stored.ts";
import { dataHome } from "./base/paths.ts";
import { contains, resolveLinks } from "./workspace/paths.ts";

interface Manifest {
  readonly contributes: { readonly commands: readonly { readonly command: string }[] };
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  let started: Promise<vscode.WebviewViewProvider> | undefined;
  const start = () =>
    (started ??= import("./editor/start.ts").then(({ start }) => {
      standIns.dispose();
      return start(context);
    }));

  const { commands } = (context.extension.packageJSON as Manifest).contributes;
  const standIns = vscode.Disposable.from(
    ...[...commands.map(({ command }) => command), EDIT_RANGE].map((command) =>
      vscode.commands.registerCommand(command, async (...values: unknown[]) => {
        await start();
        return vscode.commands.executeCommand(command, ...values);
      }),
    ),
  );

  context.subscriptions.push(
    standIns,
    registerQuickFix(),
    vscode.window.registerWebviewViewProvider(
      "ds4.chat",
      { resolveWebviewView: async (...values) => (await start()).resolveWebviewView(...values) },
      // So that a look at the Explorer keeps the scroll position and what was unfolded.
      { webviewOptions: { retainContextWhenHidden: true } },
    ),
  );
  if (await hasPendingChanges()) await start();
}

/** They have to be marked, and followed through the user's typing, whether or not the chat is opened. */
async function hasPendingChanges(): Promise<boolean> {
  const reviews = await readStoredReviews(reviewFolder(dataHome()));
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => resolveLinks(uri.fsPath));
  return reviews.some(
    ({ path }) => typeof path === "string" && folders.some((folder) => contains(folder, path)),
  );
}
