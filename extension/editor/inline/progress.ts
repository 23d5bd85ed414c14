import * as vscode from "vscode";
import type { Agent } from "../../agent/agent.ts";
import type { AgentEvent } from "../../agent/events.ts";
import { percent } from "../../base/wording.ts";
import { rangeOf } from "../review/marks.ts";
import { editorOf } from "../workspace/documents.ts";
import { linesTouched } from "./attachment.ts";

/** Tints the lines that are being worked on, and says how far the agent is, with a way to cancel. */
export async function showProgress<Result>(
  agent: Agent,
  document: vscode.TextDocument,
  range: vscode.Range,
  work: () => Promise<Result>,
): Promise<Result> {
  const tint = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.rangeHighlightBackground"),
    borderColor: new vscode.ThemeColor("progressBar.background"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
  });
  editorOf(document)?.setDecorations(tint, [rangeOf(linesTouched(range), document)]);

  const options = {
    location: vscode.ProgressLocation.Notification,
    title: "DS4 is editing",
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (progress, cancellation) => {
    cancellation.onCancellationRequested(() => agent.stop());
    let told: string | undefined;
    const unsubscribe = agent.subscribe((event) => {
      const message = stageOf(event) ?? told;
      if (message !== told) progress.report({ message });
      told = message;
    });
    try {
      return await work();
    } finally {
      unsubscribe();
      tint.dispose();
    }
  });
}

function stageOf(event: AgentEvent): string | undefined {
  switch (event.type) {
    case "waiting":
      return "waiting for another reply";
    case "loading":
      return `loading the model, ${percent(event.fraction)}`;
    case "prefill":
      return `reading, ${percent(event.done / Math.max(1, event.total))}`;
    case "reasoning":
      return "thinking";
    case "call":
      return "writing";
    default:
      return undefined;
  }
}
