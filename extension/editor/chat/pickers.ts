// The chat's quick picks: a plain one, and the list of sessions.
import { basename } from "node:path";
import * as vscode from "vscode";
import { formatAge } from "../../base/wording.ts";
import type { PickerRow, SessionChoice } from "../../core/chat/ui.ts";
import type { SessionSummary } from "../../sessions/listing.ts";
import { workspaceFolders } from "../settings.ts";

interface Row extends vscode.QuickPickItem {
  readonly id?: string;
}

const STRIP = {
  iconPath: new vscode.ThemeIcon("clear-all"),
  tooltip: "Strip the cache, keep the conversation",
};
const DELETE = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" };

export async function pick<Given extends PickerRow>(
  placeHolder: string,
  rows: readonly Given[],
): Promise<Given | undefined> {
  const items = rows.map((row) => ({ ...row, label: plainLabel(row.label), row }));
  return (await vscode.window.showQuickPick(items, { placeHolder }))?.row;
}

/** Lets the user pick a session, or press one of its buttons. */
export function pickSession(
  sessions: readonly SessionSummary[],
  model: string | undefined,
  currentId?: string,
): Promise<SessionChoice | undefined> {
  const group = (label: string, members: readonly SessionSummary[]): Row[] => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...members.map((session) => rowOf(session, session.id === currentId, model)),
  ];

  const picker = vscode.window.createQuickPick<Row>();
  picker.placeholder =
    sessions.length > 0 ? "Pick a session by its title, workspace or id" : "There are no sessions yet";
  picker.matchOnDescription = picker.matchOnDetail = true;
  picker.items = [
    ...group("this workspace", sessions.filter(isHere)),
    ...group(
      "elsewhere",
      sessions.filter((session) => !isHere(session)),
    ),
  ];
  return new Promise<SessionChoice | undefined>((resolve) => {
    const choose = (row: Row | undefined, action: SessionChoice["action"]) =>
      resolve(row?.id ? { id: row.id, action } : undefined);
    picker.onDidAccept(() => choose(picker.selectedItems[0], "open"));
    picker.onDidTriggerItemButton(({ item, button }) => choose(item, button === STRIP ? "strip" : "delete"));
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  }).finally(() => picker.dispose());
}

function isHere({ folders }: SessionSummary): boolean {
  return workspaceFolders().some((folder) => folders.includes(folder));
}

function rowOf(session: SessionSummary, isCurrent: boolean, model: string | undefined): Row {
  const { id, title, folders, updated, tokens, journalBytes, kvBytes, instantOn, forkedFrom, problem } =
    session;
  const facts = [
    ...folders.map((folder) => plainLabel(basename(folder))),
    tokens > 0 && `${tokens.toLocaleString("en", { notation: "compact" })} tokens`,
    formatSize(journalBytes + kvBytes),
    // The current session's state may be in memory, ahead of what is on disk.
    model && !isCurrent && (instantOn === model ? "$(zap) resumes instantly" : "must be read again"),
    id.slice(0, 8),
  ];
  return {
    id,
    iconPath: new vscode.ThemeIcon(forkedFrom ? "git-branch" : "comment-discussion"),
    label: plainLabel(title),
    description: isCurrent ? `${formatAge(updated)} · current` : formatAge(updated),
    detail: problem ? plainLabel(problem) : facts.filter(Boolean).join(" · "),
    buttons: kvBytes > 0 ? [STRIP, DELETE] : [DELETE],
  };
}

function formatSize(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** Makes text one line for a quick pick, which would draw `$(name)` as an icon. */
function plainLabel(text: string): string {
  return text
    .slice(0, 200)
    .replace(/\s+/g, " ")
    .replace(/\$\([\w~-]+\)/g, "\\$&");
}
