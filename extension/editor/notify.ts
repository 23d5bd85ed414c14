import * as vscode from "vscode";
import { messageOf } from "../base/errors.ts";

/** Notifications turn `[text](command:…)` into a button, and file names are the model's to choose. */
export function inert(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export async function showingErrors(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    void vscode.window.showErrorMessage(inert(messageOf(error)));
  }
}
