import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { hasLanguageSupport } from "../workspace/documents.ts";

const LONGEST_ANSWER_MS = 30_000;
/** A language's extension starts with its first document, and answers with nothing until it is ready. */
const WARM_UP_MS = 8000;
const RETRY_MS = 200;

/** By language, the time from which an empty answer is believed. */
const warmAt = new Map<string, number>();

/** Runs one of the editor's `vscode.execute…Provider` commands on a document. */
export async function askProvider<Answer>(
  command: string,
  document: vscode.TextDocument,
  signal: AbortSignal,
  ...args: unknown[]
): Promise<Answer | undefined> {
  const { languageId } = document;
  const givingUp = warmAt.get(languageId) ?? Date.now() + (hasLanguageSupport(document) ? WARM_UP_MS : 0);
  warmAt.set(languageId, givingUp);
  for (;;) {
    const answer = await inTime(
      vscode.commands.executeCommand<Answer | undefined>(command, document.uri, ...args),
      signal,
    );
    const isEmpty = !answer || (Array.isArray(answer) && answer.length === 0);
    if (!isEmpty || Date.now() >= givingUp) {
      warmAt.set(languageId, 0);
      return answer;
    }
    await sleep(RETRY_MS, undefined, { signal });
  }
}

/** A provider cannot be cancelled from here, so it is left behind. */
async function inTime<Answer>(answer: Thenable<Answer>, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const done = new AbortController();
  const givenUp = Promise.race([once(signal, "abort", done), sleep(LONGEST_ANSWER_MS, undefined, done)]).then(
    () => {
      signal.throwIfAborted();
      throw new Error("The language service did not answer in time.");
    },
  );
  try {
    return await Promise.race([answer, givenUp]);
  } finally {
    done.abort();
  }
}
