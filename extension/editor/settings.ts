import * as vscode from "vscode";
import * as z from "zod";
import { THINKING_LEVELS } from "../dialects/messages.ts";
import { EDIT_MODES } from "../edits/modes.ts";
import type { Profile } from "../models/catalogue/profiles.ts";
import { profileOf } from "../models/catalogue/profiles.ts";
import { modelSettings } from "./models/settings.ts";

// The settings editor flags a value of the wrong type but still hands it over.
const settings = z.object({
  attachOpenFile: z.boolean().catch(true),
  thinking: z.enum(THINKING_LEVELS).catch("on"),
  editMode: z.enum(EDIT_MODES).optional().catch(undefined),
});

type Settings = z.infer<typeof settings>;

/** The edit mode `auto` is the one that suits the chosen model. */
export function readSettings(): Settings & Profile {
  const chosen = settings.parse(vscode.workspace.getConfiguration().get("ds4"));
  const profile = profileOf(modelSettings().model);
  return { ...chosen, ...profile, editMode: chosen.editMode ?? profile.editMode };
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
