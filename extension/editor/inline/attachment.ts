import type * as vscode from "vscode";
import { FileText } from "../../edits/file-text.ts";
import type { Span } from "../../edits/lines.ts";
import { widened } from "../../edits/lines.ts";
import { heading, listLines, USUAL_LIMITS } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { showing } from "../../edits/shown.ts";
import { isSensitive } from "../approvals/permissions.ts";
import type { Attachment } from "../chat/draft.ts";
import { isInWorkspace, labelOf, pathOf } from "../workspace/documents.ts";

/** The lines that a range touches. One that ends at the start of a line leaves that line out. */
export function linesTouched({ start, end }: vscode.Range): Span {
  return { start: start.line, end: end.character === 0 && end.line > start.line ? end.line : end.line + 1 };
}

/** Lines of a document, or all of it, as a read would show them: the model can edit them straight away. */
export function attachmentOf(
  document: vscode.TextDocument,
  range: vscode.Range | undefined,
  mode: EditMode,
  around = 0,
): Attachment {
  const path = pathOf(document);
  const isEditable = path !== undefined && isInWorkspace(path);
  const file = new FileText(document.getText());
  const name = isEditable ? labelOf(path) : document.fileName;
  const chosen = range ? linesTouched(range) : { start: 0, end: file.lineCount };
  const span = widened(chosen, around, file.lineCount);
  const { text, seen, next, isComplete } = listLines(file, [span], isEditable ? mode : "raw", USUAL_LIMITS);

  const rows = [isEditable ? heading(name, file, mode) : name, file.lineCount === 0 ? "[empty file]" : text];
  if (!isComplete) rows.push(`[lines ${next + 1}-${span.end} are left out]`);
  return {
    label: range ? `${name}:${numbersOf(chosen)}` : name,
    text: rows.join("\n"),
    shown: isEditable ? [showing(path, file, seen)] : [],
    mayBeSecret: path !== undefined && isSensitive(path),
  };
}

export function numbersOf({ start, end }: Span): string {
  return end - start > 1 ? `${start + 1}-${end}` : `${start + 1}`;
}
