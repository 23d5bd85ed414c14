import { basename } from "node:path";
import * as vscode from "vscode";
import type { SessionSummary } from "../../sessions/listing.ts";
import type { RecentSession } from "../../core/state.ts";
import { workspaceFolders } from "../settings.ts";
import { age, plainLabel, size, tokenCount } from "./words.ts";

export interface Choice {
  readonly id: string;
  readonly action: "open" | "strip" | "delete";
}

interface Row extends vscode.QuickPickItem {
  readonly id?: string;
}

const MOST_RECENT = 3;
const STRIP = {
  iconPath: new vscode.ThemeIcon("clear-all"),
  tooltip: "Strip the cache, keep the conversation",
};
const DELETE = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" };

/** Lets the user pick a session, or one of its buttons. `model` identifies the model's file, if it has one. */
export function chooseSession(
  sessions: readonly SessionSummary[],
  model: string | undefined,
  currentId?: string,
): Promise<Choice | undefined> {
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
  return new Promise<Choice | undefined>((resolve) => {
    const choose = (row: Row | undefined, action: Choice["action"]) =>
      resolve(row?.id ? { id: row.id, action } : undefined);
    picker.onDidAccept(() => choose(picker.selectedItems[0], "open"));
    picker.onDidTriggerItemButton(({ item, button }) => choose(item, button === STRIP ? "strip" : "delete"));
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  }).finally(() => picker.dispose());
}

/** The few that an empty panel offers. */
export function recentSessions(sessions: readonly SessionSummary[]): RecentSession[] {
  return sessions
    .filter(isHere)
    .slice(0, MOST_RECENT)
    .map(({ id, title, updated }) => ({ id, title, age: age(updated) }));
}

function isHere({ folders }: SessionSummary): boolean {
  return workspaceFolders().some((folder) => folders.includes(folder));
}

function rowOf(session: SessionSummary, isCurrent: boolean, model: string | undefined): Row {
  const { id, title, folders, updated, tokens, journalBytes, kvBytes, instantOn, forkedFrom, problem } =
    session;
  const facts = [
    ...folders.map((folder) => plainLabel(basename(folder))),
    tokens > 0 && tokenCount(tokens),
    size(journalBytes + kvBytes),
    // The current session's state may be in memory, ahead of what is on disk.
    model && !isCurrent && (instantOn === model ? "$(zap) resumes instantly" : "must be read again"),
    id.slice(0, 8),
  ];
  return {
    id,
    iconPath: new vscode.ThemeIcon(forkedFrom ? "git-branch" : "comment-discussion"),
    label: plainLabel(title),
    description: isCurrent ? `${age(updated)} · current` : age(updated),
    detail: problem ? plainLabel(problem) : facts.filter(Boolean).join(" · "),
    buttons: kvBytes > 0 ? [STRIP, DELETE] : [DELETE],
  };
}
