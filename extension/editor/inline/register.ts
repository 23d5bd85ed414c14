import * as vscode from "vscode";
import type { Environment } from "../../agent/agent.ts";
import type { Chat } from "../chat/chat.ts";
import type { ReviewTracker } from "../review/tracker.ts";
import { lensTitle } from "../review/lenses.ts";
import { showingErrors } from "../notify.ts";
import { attachmentOf } from "./attachment.ts";
import { InlineEdits } from "./inline-edit.ts";
import { EDIT_RANGE } from "./quick-fix.ts";

/** Inline edit and Add to Chat. */
export function registerInlineEdit(
  environment: Environment,
  tracker: ReviewTracker,
  chat: Chat,
): vscode.Disposable {
  const edits = new InlineEdits(environment, tracker, chat);
  const finished = new vscode.EventEmitter<void>();
  const edit = async (document: vscode.TextDocument, range: vscode.Range, instruction?: string) => {
    await showingErrors(() => edits.edit(document, range, instruction));
    finished.fire();
  };

  const provideCodeLenses = async (document: vscode.TextDocument) => {
    await tracker.settled();
    const title = lensTitle("edit", "Refine");
    return edits.refinable(document).map(({ range }) => {
      const command = { title, command: EDIT_RANGE, arguments: [document, range] };
      return new vscode.CodeLens(range.with({ end: range.start }), command);
    });
  };

  return vscode.Disposable.from(
    finished,
    new vscode.Disposable(() => edits.stop()),
    vscode.commands.registerCommand(EDIT_RANGE, edit),
    vscode.commands.registerCommand("ds4.inlineEdit", () =>
      inActiveEditor(({ document, selection }) => edit(document, selection)),
    ),
    vscode.commands.registerCommand("ds4.addToChat", () =>
      inActiveEditor(({ document, selection }) =>
        chat.attempt(() => {
          chat.attach(attachmentOf(document, selection.isEmpty ? undefined : selection, chat.editMode));
          return chat.reveal();
        }),
      ),
    ),
    // A vaguer selector than theirs puts this lens after Accept and Reject.
    vscode.languages.registerCodeLensProvider("*", {
      provideCodeLenses,
      onDidChangeCodeLenses: finished.event,
    }),
  );
}

function inActiveEditor(run: (editor: vscode.TextEditor) => Promise<void>): Promise<void> | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor && run(editor);
}
