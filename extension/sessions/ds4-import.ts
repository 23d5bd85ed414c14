import { randomUUID } from "node:crypto";
import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { hasCode, ifMissing, messageOf } from "../base/errors.ts";
import { readDs4File } from "./ds4-file.ts";
import type { Header, NewEntry } from "./entries.ts";
import { sessionId, titleOf } from "./identity.ts";
import type { SessionStore } from "./store.ts";

export const DS4_SESSIONS_FOLDER = join(homedir(), ".ds4", "kvcache");

const TURN_START = /(?=<｜User｜>|<｜Assistant｜>)/;
const USER = "<｜User｜>";
const ASSISTANT = "<｜Assistant｜>";
const RESULT = /^(<tool_result>|Tool: )/;

/** The paths of ds4-agent's sessions. Its folder also holds the state of its system prompt, under another name. */
export async function findDs4Sessions(folder = DS4_SESSIONS_FOLDER): Promise<string[]> {
  const names = await readdir(folder).catch(ifMissing<string[]>([]));
  return names.filter((name) => /^[\da-f]{40}\.kv$/.test(name)).map((name) => join(folder, name));
}

/** Makes a session that continues one of ds4-agent's, under the same id. The file is only read. */
export async function importDs4Session(
  store: SessionStore,
  path: string,
  setup: Pick<Header, "editMode" | "system" | "tools">,
): Promise<{ id: string; isNew: boolean }> {
  try {
    const file = await readDs4File(path);
    const messages = messagesOf(file.transcript);
    const title = file.title ?? titleOf(messages.find(({ role }) => role === "user")?.text ?? "");
    if (messages.length === 0) throw new Error("it holds no conversation");

    const id = sessionId(title, file.created);
    if ((await store.ids()).includes(id)) return { id, isNew: false };
    const stamp = { time: file.lastUsed * 1000, imported: true } as const;
    const entries = messages.map((message) => ({ id: randomUUID(), ...stamp, ...message }));
    const session = await store.create({ title, created: file.created, folders: [], ...setup }, entries);
    return { id: session.id, isNew: true };
  } catch (cause) {
    const why = hasCode(cause, "ENOENT") ? "it does not exist" : messageOf(cause);
    throw new Error(`${path} cannot be imported: ${why}.`, { cause });
  }
}

/**
 * Splits a transcript at its role markers. A marker may really have been the text of a file, so the roles cannot be
 * trusted, and imported entries reach the model only as quotations.
 */
function messagesOf(transcript: string): NewEntry[] {
  return transcript.split(TURN_START).flatMap((turn): NewEntry[] => {
    if (turn.startsWith(ASSISTANT)) return [replyOf(turn.slice(ASSISTANT.length))];
    if (!turn.startsWith(USER)) return [];
    const text = turn.slice(USER.length);
    return [{ role: RESULT.test(text) ? "note" : "user", text }];
  });
}

function replyOf(turn: string): NewEntry {
  const [thought = "", ...rest] = turn.replace(/<｜end▁of▁sentence｜>$/, "").split("</think>");
  const [reasoning, text] = rest.length > 0 ? [thought, rest.join("</think>")] : ["", thought];
  return {
    role: "assistant",
    reasoning: reasoning.replace(/^<think>/, ""),
    text: withoutMarkup(text),
    calls: [],
    ending: "complete",
  };
}

/** Quoted markup is plain text rather than control tokens. The model would copy that form, and its calls would not run. */
function withoutMarkup(text: string): string {
  return text
    .replace(/<\/?｜DSML｜tool_calls>/g, "````")
    .replace(/<｜DSML｜invoke name="([^"]{0,64})">/g, "$1")
    .replace(/<｜DSML｜parameter name="([^"]{0,64})" string="\w{0,5}">/g, "  $1: ")
    .replace(/<\/｜DSML｜(parameter>|invoke>\n?)/g, "");
}
