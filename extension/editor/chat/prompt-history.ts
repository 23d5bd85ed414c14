import type * as vscode from "vscode";

interface Sent {
  readonly text: string;
  /** The session whose journal it has reached. */
  readonly session?: string;
}

const KEY = "history";
const MOST_PROMPTS = 50;
/** The editor stores the history anew with each change to the draft. */
const LONGEST_REMEMBERED = 10_000;

/** What was sent before in this workspace. A prompt is forgotten along with its session. */
export class PromptHistory {
  readonly #storage: vscode.Memento;

  constructor(storage: vscode.Memento) {
    this.#storage = storage;
  }

  /** The latest last. */
  get prompts(): string[] {
    return this.#sent.map(({ text }) => text);
  }

  add(text: string): void {
    if (text.length > LONGEST_REMEMBERED) return;
    this.remove(text);
    this.#sent = [...this.#sent, { text }].slice(-MOST_PROMPTS);
  }

  remove(text: string): void {
    this.#sent = this.#sent.filter((sent) => sent.text !== text);
  }

  assign(text: string, session: string): void {
    this.#sent = this.#sent.map((sent) => (sent.text === text ? { text, session } : sent));
  }

  keepOnly(sessions: readonly string[]): void {
    this.#sent = this.#sent.filter(({ session }) => !session || sessions.includes(session));
  }

  get #sent(): Sent[] {
    return this.#storage.get(KEY, []);
  }

  set #sent(sent: Sent[]) {
    void this.#storage.update(KEY, sent);
  }
}
