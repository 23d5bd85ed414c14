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

const STORAGE_KEY = "draft";

/** The prompt that the user is putting together. Its text outlives the view and the window. */
export class Draft {
  readonly #storage: vscode.Memento;
  #attachments: readonly Attachment[] = [];

  constructor(storage: vscode.Memento) {
    this.#storage = storage;
  }

  get text(): string {
    return this.#storage.get(STORAGE_KEY, "");
  }

  set text(text: string) {
    void this.#storage.update(STORAGE_KEY, text);
  }

  get labels(): string[] {
    return this.#attachments.map(({ label }) => label);
  }

  attach(attachment: Attachment): void {
    this.detach(attachment.label);
    this.#attachments = [...this.#attachments, attachment];
  }

  detach(label: string): void {
    this.#attachments = this.#attachments.filter((attachment) => attachment.label !== label);
  }

  /** Hands over the attachments, and leaves none. */
  takeAttachments(): readonly Attachment[] {
    const attachments = this.#attachments;
    this.#attachments = [];
    return attachments;
  }

  /** Takes back a prompt that was not sent, in front of what has been typed since. */
  restore(text: string, attachments: readonly Attachment[] = []): void {
    this.text = [text, this.text].filter(Boolean).join("\n\n");
    for (const attachment of attachments) this.attach(attachment);
  }
}

export function promptOf(text: string, attachments: readonly Attachment[]): Prompt {
  if (attachments.length === 0) return { text };
  return {
    text,
    attachment: attachments.map((attachment) => attachment.text).join("\n\n"),
    shown: attachments.flatMap(({ shown = [] }) => shown),
  };
}
