import * as vscode from "vscode";
import { messageOf } from "../base/errors.ts";

/** Breaks up Markdown links. A notification turns them into buttons, and the text may come from the model. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export async function showingErrors(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
  }
}
