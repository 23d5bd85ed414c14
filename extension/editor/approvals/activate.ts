import { appendFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { INSTRUCTIONS_FILE } from "../../agent/briefing.ts";
import { Equipment } from "../../agent/equipment.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../../paths.ts";
import { Browser, DEFAULT_SEARCH_URL } from "../../web/browser.ts";
import { editorLanguage } from "../language/services.ts";
import { EditorPermissions } from "./permissions.ts";

const webSettings = z.object({
  searchUrl: z.string().catch(DEFAULT_SEARCH_URL),
  browser: z.string().catch(""),
});

export function activateEquipment(context: vscode.ExtensionContext, home: string): Equipment {
  const permissions = new EditorPermissions(context.workspaceState);
  const browser = new Browser({
    home,
    assets: context.asAbsolutePath(join("dist", "web")),
    settings() {
      const { searchUrl, browser } = webSettings.parse(vscode.workspace.getConfiguration("ds4").get("web"));
      return { searchUrl, program: browser.trim() };
    },
  });
  const equipment = new Equipment({ home, permissions, browser, language: editorLanguage });
  context.subscriptions.push(
    { dispose: () => equipment.close() },
    vscode.commands.registerCommand("ds4.manageApprovals", () => permissions.offerToWithdraw()),
    vscode.commands.registerCommand("ds4.editInstructions", () => editInstructions(home)),
  );
  return equipment;
}

async function editInstructions(home: string): Promise<void> {
  const path = join(home, INSTRUCTIONS_FILE);
  await mkdir(home, { recursive: true, mode: OWNER_ONLY_FOLDER });
  await appendFile(path, "", { mode: OWNER_ONLY_FILE });
  await vscode.window.showTextDocument(vscode.Uri.file(path));
}
