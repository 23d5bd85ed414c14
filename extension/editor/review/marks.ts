import * as vscode from "vscode";
import { fenced } from "../../base/wording.ts";
import type { Span } from "../../edits/lines.ts";
import { truncate } from "../../edits/listing.ts";
import { visiblePart } from "../../review/changes.ts";
import type { ReviewTracker } from "../../review/tracker.ts";
import { pathOf } from "../workspace/documents.ts";

type Part = ReturnType<typeof visiblePart>;

const MAX_REMOVED_TEXT_LENGTH = 160;
const MAX_REMOVED_LINES = 40;
const MAX_HOVER_LINES = 200;

const color = (id: string) => new vscode.ThemeColor(id);

/**
 * Marks pending changes in the editors. The stable API cannot put rows between a buffer's lines, so removed
 * lines are drawn struck through beside those that took their place, and in full on hover.
 */
export function showMarks(tracker: ReviewTracker): vscode.Disposable {
  const added = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: color("diffEditor.insertedLineBackground"),
    borderColor: color("editorGutter.addedBackground"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
    overviewRulerColor: color("editorOverviewRuler.addedForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
  // Where lines were only removed, a thin red line marks the gap.
  const gap = (borderWidth: string) =>
    vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      borderColor: color("editorGutter.deletedBackground"),
      borderStyle: "solid",
      borderWidth,
      overviewRulerColor: color("editorOverviewRuler.deletedForeground"),
      overviewRulerLane: vscode.OverviewRulerLane.Left,
    });
  const [gapAbove, gapBelow] = [gap("1px 0 0 0"), gap("0 0 1px 0")];
  const removedText = vscode.window.createTextEditorDecorationType({
    after: {
      margin: "0 0 0 3ch",
      color: color("descriptionForeground"),
      backgroundColor: color("diffEditor.removedTextBackground"),
      textDecoration: "line-through",
    },
  });

  const drawn = new WeakMap<vscode.TextEditor, string>();
  const draw = () => {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const parts = tracker.at(pathOf(document))?.review.changes.map(visiblePart) ?? [];
      // The tracker fires several times for each edit, and for other files too, so unchanged marks are skipped.
      const state = JSON.stringify([document.version, parts]);
      if (drawn.get(editor) === state) continue;
      drawn.set(editor, state);
      const mark = (part: Part) => ({
        range: rangeOf(part, document),
        hoverMessage: hoverOf(part, document),
      });
      const gaps = parts.filter(({ start, end }) => start === end);
      editor.setDecorations(added, parts.filter(({ start, end }) => start < end).map(mark));
      editor.setDecorations(gapAbove, gaps.filter(({ start }) => start < document.lineCount).map(mark));
      editor.setDecorations(gapBelow, gaps.filter(({ start }) => start >= document.lineCount).map(mark));
      editor.setDecorations(
        removedText,
        parts.flatMap((part) => removedTextOf(part, document)),
      );
    }
  };
  return vscode.Disposable.from(
    added,
    gapAbove,
    gapBelow,
    removedText,
    tracker.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
  );
}

export function rangeOf({ start, end }: Span, document: vscode.TextDocument): vscode.Range {
  const line = (index: number) => document.lineAt(Math.min(index, document.lineCount - 1)).range;
  return line(start).union(line(Math.max(start, end - 1)));
}

/** Puts each removed line beside the new line at the same offset. Any that are left over go beside the last. */
function removedTextOf(
  { start, end, removed }: Part,
  document: vscode.TextDocument,
): vscode.DecorationOptions[] {
  const rows = Math.min(Math.max(1, end - start), removed.length, MAX_REMOVED_LINES);
  return removed.slice(0, rows).flatMap((line, offset) => {
    const lines = offset < rows - 1 ? [line] : removed.slice(offset, offset + MAX_REMOVED_LINES);
    const text = truncate(lines.map((each) => each.trim()).join(" ↵ "), MAX_REMOVED_TEXT_LENGTH);
    const index = start + offset;
    const { end: lineEnd } = rangeOf({ start: index, end: index }, document);
    if (!text || (start < end && text === document.lineAt(lineEnd).text.trim())) return [];
    return { range: new vscode.Range(lineEnd, lineEnd), renderOptions: { after: { contentText: text } } };
  });
}

function hoverOf({ removed }: Part, { languageId }: vscode.TextDocument): vscode.MarkdownString | undefined {
  if (removed.length === 0) return undefined;
  const code = removed
    .slice(0, MAX_HOVER_LINES)
    .map((line) => truncate(line, 500))
    .join("\n");
  const count = removed.length === 1 ? "this line" : `${removed.length} lines`;
  return new vscode.MarkdownString(`DS4 removed ${count}:\n\n${fenced(code, languageId)}`);
}
