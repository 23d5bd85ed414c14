import * as vscode from "vscode";
import * as z from "zod";
import { PathRules } from "../../agent/approvals/paths.ts";
import type { Grant, Permissions } from "../../agent/approvals/permissions.ts";
import { describeGrant, grant, grantsFor } from "../../agent/approvals/permissions.ts";
import { dataHome } from "../../base/paths.ts";
import { locate } from "../../workspace/paths.ts";
import { globsSwitchedOn, workspaceFolders } from "../settings.ts";

const STORED = "grants";

const items = z.array(z.unknown()).catch([]);

/** The user's settings, and their "always" answers. Those are kept by the editor, where no project can write. */
export class EditorPermissions implements Permissions {
  readonly canAsk = true;
  readonly #storage: vscode.Memento;

  constructor(workspaceState: vscode.Memento) {
    this.#storage = workspaceState;
  }

  grants(): Grant[] {
    return [...grantsFor(stringsOf("commands.allow")), ...this.#remembered()];
  }

  remember(grants: readonly Grant[]): Thenable<void> {
    const distinct = new Map([...this.#remembered(), ...grants].map((each) => [describeGrant(each), each]));
    return this.#storage.update(STORED, [...distinct.values()]);
  }

  excluded(): string[] {
    return excludedGlobs();
  }

  async offerToWithdraw(): Promise<void> {
    const choices = this.#remembered().map((each) => ({ label: describeGrant(each) }));
    if (choices.length === 0) {
      void vscode.window.showInformationMessage('You have not answered "Always" in this workspace.');
      return;
    }
    const picked = await vscode.window.showQuickPick(choices, {
      title: "Always allowed in this workspace",
      placeHolder: "Select what should ask again",
      canPickMany: true,
    });
    const kept = this.#remembered().filter(
      (each) => !picked?.some(({ label }) => label === describeGrant(each)),
    );
    await this.#storage.update(STORED, kept);
  }

  #remembered(): Grant[] {
    return items.parse(this.#storage.get(STORED)).flatMap((item) => grant.safeParse(item).data ?? []);
  }
}

/** Whether the agent would have to ask to read a file, which must then not be sent along unasked either. */
export function isSensitive(path: string): boolean {
  const folders = workspaceFolders();
  if (folders.length === 0) return true;
  return (
    new PathRules(folders, dataHome(), excludedGlobs()).concerns(locate(folders, path), "read").length > 0
  );
}

/** A workspace can add to `files.exclude`, but cannot take back what the user has put there. */
function excludedGlobs(): string[] {
  const scopes = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) =>
    vscode.workspace.getConfiguration("files", uri),
  );
  const values = scopes.flatMap((files) => [files.get("exclude"), files.inspect("exclude")?.globalValue]);
  // Unlike ours, these globs always start at the root.
  const hidden = values.flatMap(globsSwitchedOn).map((glob) => glob.replace(/^(?!\*\*\/|\.?\/)/, "./"));
  return [...new Set([...stringsOf("exclude"), ...hidden])];
}

function stringsOf(setting: string): string[] {
  const values = items.parse(vscode.workspace.getConfiguration("ds4").get(setting));
  return values.filter((value) => typeof value === "string");
}
