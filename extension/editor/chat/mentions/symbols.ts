import * as vscode from "vscode";
import { attachmentOf } from "../../inline/attachment.ts";
import type { Mention } from "./mention.ts";

export async function mentionSymbols(query: string): Promise<Mention[]> {
  const asked = vscode.commands.executeCommand<vscode.SymbolInformation[]>(
    "vscode.executeWorkspaceSymbolProvider",
    query,
  );
  const symbols = await Promise.resolve(asked).catch(() => []);
  return symbols.map(({ name, location: { uri, range } }) => ({
    name: name.replace(/\(\)$/, ""),
    label: name,
    detail: vscode.workspace.asRelativePath(uri),
    icon: "symbol-method",
    attachment: async (mode) => attachmentOf(await vscode.workspace.openTextDocument(uri), range, mode),
  }));
}
