import { homedir } from "node:os";
import { dirname } from "node:path";
import * as vscode from "vscode";
import { changeSetting, readSettings } from "./settings.ts";

export async function selectModel(): Promise<void> {
  const { model } = readSettings();
  const chosen = await vscode.window.showOpenDialog({
    title: "Select a GGUF model",
    openLabel: "Use Model",
    filters: { "GGUF models": ["gguf"] },
    defaultUri: vscode.Uri.file(model ? dirname(model) : homedir()),
  });
  if (chosen?.[0]) await changeSetting("model", chosen[0].fsPath);
}
