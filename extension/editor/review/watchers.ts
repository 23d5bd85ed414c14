import { unwatchFile, watchFile } from "node:fs";
import * as vscode from "vscode";
import { Repository } from "../../workspace/git.ts";

const INTERVAL_MS = 500;

/**
 * Calls back when a file, or its repository's head, changes on disk. It polls, since the editor's watcher
 * leaves out whatever the user excludes, and these are few files.
 */
export async function watchOnDisk(path: string, listener: () => void): Promise<vscode.Disposable> {
  const headLog = await Repository.around(path)?.headLog();
  const paths = headLog ? [path, headLog] : [path];
  for (const each of paths)
    watchFile(each, { interval: INTERVAL_MS, persistent: false }, listener).setMaxListeners(0);
  return new vscode.Disposable(() => {
    for (const each of paths) unwatchFile(each, listener);
  });
}
