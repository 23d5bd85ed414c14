import type * as vscode from "vscode";
import type { Prompt } from "../../agent/agent.ts";
import type { Shown } from "../../edits/shown.ts";
import { PromptHistory } from "./prompt-history.ts";

/** Something that goes along with a prompt, such as a selection. The composer shows it as a chip. */
export interface Attachment {
  readonly label: string;
  /** What the model reads. */
  readonly text: string;
  readonly shown?: Shown[];
  /** Keeps it out of the editor's storage. */
  readonly mayBeSecret?: boolean;
}

interface Unsent {
  readonly text: string;
  readonly attachments: readonly Attachment[];
}

const TEXT_KEY = "draft";
const ATTACHMENTS_KEY = "attachments";
const REVISIONS_KEY = "revisions";
const UNDELIVERED_KEY = "undelivered";

/** The user's words until a journal has them. All but secret chips outlive the view and the window. */
export class Draft {
  readonly history: PromptHistory;
  readonly #storage: vscode.Memento;
  /** A prompt joins its attachments into one, but they come back as the chips that they were. */
  readonly #chips = new WeakMap<Prompt, readonly Attachment[]>();
  #attachments: readonly Attachment[];

  constructor(storage: vscode.Memento) {
    this.#storage = storage;
    this.#attachments = storage.get(ATTACHMENTS_KEY, []);
    this.history = new PromptHistory(storage);
    this.#putBack(storage.get(UNDELIVERED_KEY, []));
    this.safeguard([]);
  }

  get text(): string {
    return this.#storage.get(TEXT_KEY, "");
  }

  set text(text: string) {
    void this.#storage.update(TEXT_KEY, text);
  }

  get attachments(): readonly Attachment[] {
    return this.#attachments;
  }

  set attachments(attachments: readonly Attachment[]) {
    this.#attachments = attachments;
    void this.#storage.update(ATTACHMENTS_KEY, attachments.filter(mayBeStored));
  }

  attach(attachment: Attachment): void {
    this.detach(attachment.label);
    this.attachments = [...this.attachments, attachment];
  }

  detach(label: string): void {
    this.attachments = this.attachments.filter((attachment) => attachment.label !== label);
  }

  /** Makes a prompt, and clears the chips. */
  take(text: string, attachments: readonly Attachment[]): Prompt {
    const prompt = promptOf(text, attachments);
    this.#chips.set(prompt, attachments);
    this.attachments = [];
    return prompt;
  }

  /** Keeps the prompts that are on their way. If the window closes now, the next one has them in its draft. */
  safeguard(undelivered: readonly Prompt[]): void {
    const unsent = undelivered
      .map((prompt) => this.#unmade(prompt))
      .map(({ text, attachments }) => ({ text, attachments: attachments.filter(mayBeStored) }));
    void this.#storage.update(UNDELIVERED_KEY, unsent);
  }

  /** Keeps the new words of a turn's prompt while it is being edited. Empty once they are sent or given up. */
  revise(turn: number, text: string): void {
    void this.#storage.update(REVISIONS_KEY, { ...this.#revisions, [turn]: text });
  }

  /** For when the places where messages were being edited are gone. Tells whether that changed the text. */
  reclaimRevisions(): boolean {
    const texts = Object.values(this.#revisions).filter(Boolean);
    void this.#storage.update(REVISIONS_KEY, {});
    this.restore(texts.map((text) => ({ text })));
    return texts.length > 0;
  }

  /** Takes back prompts that were not sent, in front of what has been typed since. */
  restore(prompts: readonly Prompt[]): void {
    this.#putBack(prompts.map((prompt) => this.#unmade(prompt)));
  }

  get #revisions(): Record<number, string> {
    return this.#storage.get(REVISIONS_KEY, {});
  }

  #unmade(prompt: Prompt): Unsent {
    const { text, attachment, labels = [], shown } = prompt;
    const joined = attachment
      ? [{ label: labels.join(", "), text: attachment, shown, mayBeSecret: true }]
      : [];
    return { text, attachments: this.#chips.get(prompt) ?? joined };
  }

  #putBack(unsent: readonly Unsent[]): void {
    this.text = [...unsent.map(({ text }) => text), this.text].filter(Boolean).join("\n\n");
    for (const attachment of unsent.flatMap(({ attachments }) => attachments)) this.attach(attachment);
  }
}

function mayBeStored({ mayBeSecret }: Attachment): boolean {
  return !mayBeSecret;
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
