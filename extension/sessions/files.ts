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

/** Where the state after a system prompt is kept, for all the sessions that begin with it. */
export function prefixesFolder(home: string): string {
  return join(home, "prefixes");
}
