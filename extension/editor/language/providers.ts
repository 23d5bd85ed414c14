import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { hasLanguageSupport } from "../workspace/documents.ts";

const LONGEST_ANSWER_MS = 30_000;
/** A language's extension starts with its first document, and answers with nothing until it is ready. */
const WARM_UP_MS = 8000;
const RETRY_MS = 200;

/** By language, the time after which an empty answer is taken as final rather than retried. */
const readyAt = new Map<string, number>();

/** Runs one of the editor's `vscode.execute…Provider` commands on a document. */
export async function askProvider<Answer>(
  command: string,
  document: vscode.TextDocument,
  signal: AbortSignal,
  ...args: unknown[]
): Promise<Answer | undefined> {
  const { languageId } = document;
  const deadline = readyAt.get(languageId) ?? Date.now() + (hasLanguageSupport(document) ? WARM_UP_MS : 0);
  readyAt.set(languageId, deadline);
  for (;;) {
    const answer = await withTimeout(
      vscode.commands.executeCommand<Answer | undefined>(command, document.uri, ...args),
      signal,
    );
    const isEmpty = !answer || (Array.isArray(answer) && answer.length === 0);
    if (!isEmpty || Date.now() >= deadline) {
      readyAt.set(languageId, 0);
      return answer;
    }
    await sleep(RETRY_MS, undefined, { signal });
  }
}

/** Rejects on Stop, or when the time is up. The provider goes on, since a command cannot be cancelled. */
async function withTimeout<Answer>(answer: Thenable<Answer>, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const done = new AbortController();
  const timeout = Promise.race([once(signal, "abort", done), sleep(LONGEST_ANSWER_MS, undefined, done)]).then(
    () => {
      signal.throwIfAborted();
      throw new Error("The language service did not answer in time.");
    },
  );
  try {
    return await Promise.race([answer, timeout]);
  } finally {
    done.abort();
  }
}
