import type * as vscode from "vscode";
import type { Prompt } from "../../agent/agent.ts";
import type { Shown } from "../../edits/snapshots.ts";

/** Something that goes along with a prompt, such as a selection. The composer shows it as a chip. */
export interface Attachment {
  readonly label: string;
  /** What the model reads. */
  readonly text: string;
  readonly shown?: Shown[];
}

const TEXT_KEY = "draft";
const HISTORY_KEY = "prompts";
const MOST_PROMPTS = 50;
/** The editor stores the history anew with each change to the draft. */
const LONGEST_REMEMBERED = 10_000;

/** The prompt that the user is putting together. Its text outlives the view and the window. */
export class Draft {
  readonly #storage: vscode.Memento;
  readonly attachments = new Map<string, Attachment>();

  constructor(storage: vscode.Memento) {
    this.#storage = storage;
  }

  get text(): string {
    return this.#storage.get(TEXT_KEY, "");
  }

  set text(text: string) {
    void this.#storage.update(TEXT_KEY, text);
  }

  /** What was sent before in this workspace, the latest last. */
  get history(): string[] {
    return this.#storage.get(HISTORY_KEY, []);
  }

  /** Empties the text, which was sent as this. */
  sent(text: string): void {
    this.text = "";
    if (text.length > LONGEST_REMEMBERED) return;
    const history = [...this.history.filter((prompt) => prompt !== text), text];
    void this.#storage.update(HISTORY_KEY, history.slice(-MOST_PROMPTS));
  }

  /** Takes back a prompt that was not sent, in front of what has been typed since. */
  restore({ text, attachment, labels = [], shown }: Prompt): void {
    this.text = [text, this.text].filter(Boolean).join("\n\n");
    const label = labels.join(", ");
    if (attachment) this.attachments.set(label, { label, text: attachment, shown });
  }
}

export function promptOf(text: string, attachments: readonly Attachment[]): Prompt {
  if (attachments.length === 0) return { text };
  return {
    text,
    attachment: attachments.map((attachment) => attachment.text).join("\n\n"),
    labels: attachments.map(({ label }) => label),
    shown: attachments.flatMap(({ shown = [] }) => shown),
  };
}
