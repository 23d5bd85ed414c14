import * as vscode from "vscode";
import { sessionSetup } from "../../agent/session-setup.ts";
import { messageOf } from "../../base/errors.ts";
import { DS4_SESSIONS_FOLDER, findDs4Sessions, importDs4Session } from "../../sessions/ds4-import.ts";
import type { SessionStore } from "../../sessions/store.ts";
import type { Chat } from "../chat/chat.ts";
import { readSettings } from "../settings.ts";

/** Imports all of ds4-agent's sessions or, where its folder has none, the files that the user picks. */
export async function importSessions(store: SessionStore, chat: Chat): Promise<void> {
  const found = await findDs4Sessions();
  const paths = found.length > 0 ? found : await pickFiles();
  if (paths.length === 0) return;

  const setup = sessionSetup(readSettings().editMode, true);
  const problems: string[] = [];
  let [added, known] = [0, 0];
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: "Importing sessions" },
    async () => {
      for (const path of paths) {
        try {
          if ((await importDs4Session(store, path, setup)).isNew) added++;
          else known++;
        } catch (error) {
          problems.push(messageOf(error));
        }
      }
    },
  );
  await chat.tell(
    [`Sessions imported: ${added}. Already here: ${known}. /switch lists them.`, ...problems].join("\n"),
  );
}

async function pickFiles(): Promise<string[]> {
  const picked = await vscode.window.showOpenDialog({
    title: `No sessions are in ${DS4_SESSIONS_FOLDER}. Pick ds4-agent's files`,
    openLabel: "Import",
    canSelectMany: true,
    filters: { "ds4-agent sessions": ["kv"] },
  });
  return (picked ?? []).map(({ fsPath }) => fsPath);
}
