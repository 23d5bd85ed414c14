import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { attachmentOf } from "../../inline/attachment.ts";
import type { Mention } from "./mention.ts";

/** A language server that is still starting must not hold up the files. */
const PATIENCE_MS = 300;

export async function mentionSymbols(query: string): Promise<Mention[]> {
  const asked = vscode.commands.executeCommand<vscode.SymbolInformation[]>(
    "vscode.executeWorkspaceSymbolProvider",
    query,
  );
  const symbols = await Promise.race([asked, sleep(PATIENCE_MS, [])]).catch(() => []);
  return symbols.map(({ name, location: { uri, range } }) => ({
    name: name.replace(/\(\)$/, ""),
    label: name,
    detail: vscode.workspace.asRelativePath(uri),
    icon: "symbol-method",
    attachment: async (mode) => attachmentOf(await vscode.workspace.openTextDocument(uri), range, mode),
  }));
}
