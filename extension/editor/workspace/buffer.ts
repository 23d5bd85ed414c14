import { basename } from "node:path";
import * as vscode from "vscode";
import { differences } from "../../edits/differences.ts";
import { splitLines } from "../../edits/lines.ts";
import { EditRefusal } from "../../edits/refusal.ts";
import { editorOf } from "./documents.ts";

/** Returns the text as this buffer would hold it, since a buffer has only one kind of line end. */
export function withBufferLineEnds(text: string, document: vscode.TextDocument): string {
  return text.replaceAll(/\r\n?|\n/g, document.eol === vscode.EndOfLine.CRLF ? "\r\n" : "\n");
}

/** Gives a buffer that text, as one undo step. Resolves with false, and does nothing, if a keystroke came first. */
export async function editBuffer(document: vscode.TextDocument, text: string): Promise<boolean> {
  const edits = editsBetween(document, withBufferLineEnds(text, document));
  if (edits.length === 0) return true;

  // A keystroke can come between a `WorkspaceEdit`'s version check and its application. `editor.edit` is atomic.
  const editor = editorOf(document);
  if (editor) {
    const { version } = document;
    const isApplied = await editor.edit((builder) => {
      for (const { range, newText } of edits) {
        // `replace` would select the new text if the cursor is there, and the next key would overwrite it.
        if (newText) builder.insert(range.start, newText);
        if (!range.isEmpty) builder.delete(range);
      }
    });
    // A read-only editor drops the edit and reports success. A real edit has raised the version by now.
    if (isApplied && document.version === version)
      throw new EditRefusal(`${basename(document.fileName)} is read-only in the editor.`);
    return isApplied;
  }
  const edit = new vscode.WorkspaceEdit();
  edit.set(document.uri, edits);
  return vscode.workspace.applyEdit(edit);
}

/** Returns the smallest edits that give the text, so that cursors, folds and breakpoints stay where they are. */
function editsBetween(document: vscode.TextDocument, text: string): vscode.TextEdit[] {
  const [old, wanted] = [splitLines(document.getText()), splitLines(text)];
  return differences(old, wanted).map(({ before, after }) => {
    const removed = old.slice(before.start, before.end).join("");
    const added = wanted.slice(after.start, after.end).join("");
    const [head, tail] = commonEnds(removed, added);
    const offset =
      before.start < old.length
        ? document.offsetAt(new vscode.Position(before.start, 0))
        : old.join("").length;
    const range = new vscode.Range(
      document.positionAt(offset + head),
      document.positionAt(offset + removed.length - tail),
    );
    return vscode.TextEdit.replace(range, added.slice(head, added.length - tail));
  });
}

/** Returns the lengths of the common prefix and suffix of two texts. Neither splits a CRLF or a surrogate pair. */
function commonEnds(a: string, b: string): [head: number, tail: number] {
  const shorter = Math.min(a.length, b.length);
  const isFirstHalf = (unit = "") => /[\r\ud800-\udbff]/.test(unit);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  if (isFirstHalf(a[head - 1])) head--;
  let tail = 0;
  while (tail < shorter - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  if (tail > 0 && (isFirstHalf(a.at(-1 - tail)) || isFirstHalf(b.at(-1 - tail)))) tail--;
  return [head, tail];
}
