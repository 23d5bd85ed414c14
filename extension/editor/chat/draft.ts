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
}

interface Unsent {
  readonly text: string;
  readonly attachments: readonly Attachment[];
}

const TEXT_KEY = "draft";
const ATTACHMENTS_KEY = "attachments";
const REVISION_KEY = "revision";
const UNDELIVERED_KEY = "undelivered";

/** The user's words until a journal has them. All of it outlives the view and the window. */
export class Draft {
  readonly history: PromptHistory;
  readonly #storage: vscode.Memento;
  /** A prompt joins its attachments into one, but they come back as the chips that they were. */
  readonly #chips = new WeakMap<Prompt, readonly Attachment[]>();

  constructor(storage: vscode.Memento) {
    this.#storage = storage;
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
    return this.#storage.get(ATTACHMENTS_KEY, []);
  }

  set attachments(attachments: readonly Attachment[]) {
    void this.#storage.update(ATTACHMENTS_KEY, attachments);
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
    void this.#storage.update(
      UNDELIVERED_KEY,
      undelivered.map((prompt) => this.#unmade(prompt)),
    );
  }

  /** Keeps the new words of an earlier message that is being edited. Empty once they are sent or given up. */
  revise(text: string): void {
    void this.#storage.update(REVISION_KEY, text);
  }

  /** For when the place where a message was being edited is gone. Tells whether that changed the text. */
  reclaimRevision(): boolean {
    const text = this.#storage.get<string>(REVISION_KEY);
    if (!text) return false;
    this.revise("");
    this.restore([{ text }]);
    return true;
  }

  /** Takes back prompts that were not sent, in front of what has been typed since. */
  restore(prompts: readonly Prompt[]): void {
    this.#putBack(prompts.map((prompt) => this.#unmade(prompt)));
  }

  #unmade(prompt: Prompt): Unsent {
    const { text, attachment, labels = [], shown } = prompt;
    const joined = attachment ? [{ label: labels.join(", "), text: attachment, shown }] : [];
    return { text, attachments: this.#chips.get(prompt) ?? joined };
  }

  #putBack(unsent: readonly Unsent[]): void {
    this.text = [...unsent.map(({ text }) => text), this.text].filter(Boolean).join("\n\n");
    for (const attachment of unsent.flatMap(({ attachments }) => attachments)) this.attach(attachment);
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
