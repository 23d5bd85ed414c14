import { appendFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { INSTRUCTIONS_FILE } from "../../agent/instructions.ts";
import { Toolset } from "../../agent/toolset.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../../base/paths.ts";
import { Browser, DEFAULT_SEARCH_URL } from "../../workspace/web/browser.ts";
import { editorLanguage } from "../language/services.ts";
import { EditorPermissions } from "./permissions.ts";

const webSettings = z.object({
  searchUrl: z.string().catch(DEFAULT_SEARCH_URL),
  browser: z.string().catch(""),
});

export function activateToolset(context: vscode.ExtensionContext, home: string): Toolset {
  const permissions = new EditorPermissions(context.workspaceState);
  const browser = new Browser({
    home,
    assets: context.asAbsolutePath(join("dist", "web")),
    settings() {
      const { searchUrl, browser } = webSettings.parse(vscode.workspace.getConfiguration("ds4").get("web"));
      return { searchUrl, program: browser.trim() };
    },
  });
  const toolset = new Toolset({ home, permissions, browser, language: editorLanguage });
  context.subscriptions.push(
    { dispose: () => toolset.close() },
    vscode.commands.registerCommand("ds4.manageApprovals", () => permissions.offerToWithdraw()),
    vscode.commands.registerCommand("ds4.editInstructions", () => editInstructions(home)),
  );
  return toolset;
}

async function editInstructions(home: string): Promise<void> {
  const path = join(home, INSTRUCTIONS_FILE);
  await mkdir(home, { recursive: true, mode: OWNER_ONLY_FOLDER });
  await appendFile(path, "", { mode: OWNER_ONLY_FILE });
  await vscode.window.showTextDocument(vscode.Uri.file(path));
}
