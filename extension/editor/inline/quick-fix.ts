import * as vscode from "vscode";

/** The command behind inline edits. It takes a document, a range, and perhaps an instruction. */
export const EDIT_RANGE = "ds4.editRange";

/** "Fix with DS4" on errors and warnings. */
export function registerQuickFix(): vscode.Disposable {
  return vscode.languages.registerCodeActionsProvider(
    { scheme: "file" },
    { provideCodeActions },
    { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
  );
}

function provideCodeActions(
  document: vscode.TextDocument,
  _: vscode.Range,
  context: vscode.CodeActionContext,
) {
  const diagnostics = context.diagnostics.filter(
    ({ severity }) => severity <= vscode.DiagnosticSeverity.Warning,
  );
  const [first] = diagnostics;
  if (!first) return [];
  const range = diagnostics.reduce((all, each) => all.union(each.range), first.range);
  const instruction = `Fix: ${diagnostics.map(({ message }) => message).join("\n")}`;
  const action = new vscode.CodeAction("Fix with DS4", vscode.CodeActionKind.QuickFix);
  action.diagnostics = diagnostics;
  action.command = {
    title: action.title,
    command: EDIT_RANGE,
    arguments: [document, range, instruction],
  };
  return [action];
}
