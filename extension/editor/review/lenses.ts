import * as vscode from "vscode";
import { visiblePart } from "../../review/changes.ts";
import type { ReviewTracker } from "../../review/tracker.ts";
import { labelOf, pathOf } from "../workspace/documents.ts";
import { rangeOf } from "./marks.ts";

/** Shows Accept and Reject links above each pending change. */
export function showLenses(tracker: ReviewTracker): vscode.Disposable {
  const provideCodeLenses = async (document: vscode.TextDocument) => {
    await tracker.settled();
    const file = tracker.at(pathOf(document));
    if (!file) return [];
    const lens = (range: vscode.Range, title: string, command: string, id?: string) =>
      new vscode.CodeLens(range, { title, command: `ds4.${command}`, arguments: [document.uri, id] });

    const top = new vscode.Range(0, 0, 0, 0);
    const moved = file.move && [
      lens(top, `Moved from ${labelOf(file.move.from)}`, "showDiff"),
      lens(top, lensTitle("check", "Accept File"), "acceptFile"),
      lens(top, lensTitle("discard", "Reject File"), "rejectFile"),
    ];
    const changes = file.review.changes.flatMap((change) => {
      const { start, end, removed } = visiblePart(change);
      const range = rangeOf({ start, end: start }, document);
      const counts = [end > start && `+${end - start}`, removed.length > 0 && `−${removed.length}`];
      return [
        lens(range, lensTitle("check", "Accept"), "acceptChange", change.id),
        lens(range, lensTitle("discard", "Reject"), "rejectChange", change.id),
        lens(range, lensTitle("diff", counts.filter(Boolean).join(" ") || "Diff"), "showDiff"),
      ];
    });
    return [...(moved ?? []), ...changes];
  };
  return vscode.languages.registerCodeLensProvider(
    { scheme: "file" },
    { provideCodeLenses, onDidChangeCodeLenses: tracker.onDidChange },
  );
}

/** Joins an icon and a text with special spaces, because VS Code drops an ordinary space after an icon. */
export function lensTitle(icon: string, text: string): string {
  return `$(${icon})\u200b\u00a0${text}`;
}
