import { homedir } from "node:os";
import * as vscode from "vscode";
import * as z from "zod";
import { EDIT_MODES } from "../edits/modes.ts";

// The settings editor flags a value of the wrong type but still hands it over.
const settings = z.object({
  model: z.string().catch(""),
  contextSize: z.int().nonnegative().catch(0),
  idleMinutes: z.number().min(1).optional().catch(undefined),
  diskBudgetGiB: z.number().nonnegative().optional().catch(undefined),
  attachOpenFile: z.boolean().catch(true),
  thinking: z.boolean().catch(true),
  editMode: z.enum(EDIT_MODES).catch("tag"),
});

type Settings = z.infer<typeof settings>;

export function readSettings(): Settings {
  const read = settings.parse(vscode.workspace.getConfiguration().get("ds4"));
  return { ...read, model: read.model.trim().replace(/^~(?=\/)/, homedir()) };
}

/** Writes a setting where the value now in force comes from. */
export async function changeSetting<Name extends keyof Settings>(
  name: Name,
  value: Settings[Name],
): Promise<void> {
  const configuration = vscode.workspace.getConfiguration("ds4");
  const inWorkspace = configuration.inspect(name)?.workspaceValue !== undefined;
  await configuration.update(name, value, !inWorkspace);
}

export function onSettingsChange(listener: () => void): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("ds4")) listener();
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(listener),
  );
}

export function workspaceFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
}
