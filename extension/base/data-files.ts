// Where the files of a session are, within the data folder.
import { join } from "node:path";

export const JOURNAL_SUFFIX = ".jsonl";
export const KV_SUFFIX = ".kv";

export function sessionsFolder(home: string): string {
  return join(home, "sessions");
}

export function journalPath(home: string, id: string): string {
  return join(sessionsFolder(home), id + JOURNAL_SUFFIX);
}

export function kvPath(home: string, id: string): string {
  return join(sessionsFolder(home), id + KV_SUFFIX);
}

/** The copies of files behind a session's undo, and the full output of its commands. */
export function historyFolder(home: string, id: string): string {
  return join(home, "history", id);
}

/** What the user did with a session's changes, until its model has been told. */
export function feedbackPath(home: string, id: string): string {
  return join(home, "review", `${id}.news`);
}

/** Where the KV state after a system prompt is kept, for all the sessions that begin with it. */
export function prefixesFolder(home: string): string {
  return join(home, "prefixes");
}
