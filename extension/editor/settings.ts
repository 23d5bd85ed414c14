import * as vscode from "vscode";
import * as z from "zod";
import { THINKING_LEVELS } from "../chat/messages.ts";
import { EDIT_MODES } from "../edits/modes.ts";

// The settings editor flags a value of the wrong type but still hands it over.
const settings = z.object({
  attachOpenFile: z.boolean().catch(true),
  thinking: z.enum(THINKING_LEVELS).catch("on"),
  editMode: z.enum(EDIT_MODES).catch("tag"),
});

type Settings = z.infer<typeof settings>;

export function readSettings(): Settings {
  return settings.parse(vscode.workspace.getConfiguration().get("ds4"));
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

/** The globs of a setting such as `files.exclude`. */
export function globsSwitchedOn(setting: unknown): string[] {
  const switches = z.record(z.string(), z.unknown()).catch({}).parse(setting);
  return Object.keys(switches).filter((glob) => glob !== "" && switches[glob] === true);
}

export function workspaceFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
}
