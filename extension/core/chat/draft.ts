// What the composer keeps in the workspace's storage: the text being written, and the prompts sent before.
import type { Prompt } from "../../agent/prompts.ts";
import { type Attachment, promptWith } from "../attachments.ts";
import type { KeyValueStore } from "../front-end.ts";

interface UnsentPrompt {
  readonly text: string;
  readonly attachments: readonly Attachment[];
}

interface SentPrompt {
  readonly text: string;
  /** The session whose journal it has reached. */
  readonly session?: string;
}

const TEXT_KEY = "draft";
const ATTACHMENTS_KEY = "attachments";
const EDITS_KEY = "revisions";
const UNDELIVERED_KEY = "undelivered";
const HISTORY_KEY = "history";

const MOST_PROMPTS = 50;
/** VS Code writes all of a workspace's storage anew at each keystroke in the composer, so it must stay small. */
const LONGEST_REMEMBERED = 10_000;

/** Holds the user's words until a journal has them, so that a closed window loses none. Secrets are not stored. */
export class Draft {
  readonly #storage: KeyValueStore;
  /** A prompt joins its attachments into one text. If it comes back unsent, they are separate chips again. */
  readonly #attachmentsOf = new WeakMap<Prompt, readonly Attachment[]>();
  #attachments: readonly Attachment[];

  constructor(storage: KeyValueStore) {
    this.#storage = storage;
    this.#attachments = storage.get(ATTACHMENTS_KEY, []);
    this.#prepend(storage.get(UNDELIVERED_KEY, []));
    this.backUp([]);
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

  attach(attachment: Attachment): void {
    this.detach(attachment.label);
    this.#setAttachments([...this.#attachments, attachment]);
  }

  detach(label: string): void {
    this.#setAttachments(this.#attachments.filter((attachment) => attachment.label !== label));
  }

  /** Makes a prompt, and clears the chips. */
  takePrompt(text: string, attachments: readonly Attachment[]): Prompt {
    const prompt = promptWith(text, attachments);
    this.#attachmentsOf.set(prompt, attachments);
    this.#setAttachments([]);
    return prompt;
  }

  /** Puts prompts that were not sent back into the draft, before whatever has been typed since. */
  restore(prompts: readonly Prompt[]): void {
    this.#prepend(prompts.map((prompt) => this.#split(prompt)));
  }

  /** Stores the prompts that are on their way to a journal. If the window closes now, the next one restores them. */
  backUp(undelivered: readonly Prompt[]): void {
    const unsent = undelivered
      .map((prompt) => this.#split(prompt))
      .map(({ text, attachments }) => ({ text, attachments: withoutSecrets(attachments) }));
    void this.#storage.update(UNDELIVERED_KEY, unsent);
  }

  /** Stores the new text of an earlier prompt that the user is editing. It is "" once they send it or cancel. */
  backUpEdit(turn: number, text: string): void {
    void this.#storage.update(EDITS_KEY, { ...this.#storage.get(EDITS_KEY, {}), [turn]: text });
  }

  /** Moves half-edited prompts into the draft, for when the transcript is drawn anew. Returns whether there were any. */
  restoreEdits(): boolean {
    const texts = Object.values(this.#storage.get<Record<number, string>>(EDITS_KEY, {})).filter(Boolean);
    void this.#storage.update(EDITS_KEY, {});
    this.restore(texts.map((text) => ({ text })));
    return texts.length > 0;
  }

  #split(prompt: Prompt): UnsentPrompt {
    const { text, attachment, labels = [], shown } = prompt;
    // A prompt that is retried comes from the journal, which has only the joined text.
    const joined = attachment
      ? [{ label: labels.join(", "), text: attachment, shown, mayBeSecret: true }]
      : [];
    return { text, attachments: this.#attachmentsOf.get(prompt) ?? joined };
  }

  #prepend(unsent: readonly UnsentPrompt[]): void {
    this.text = [...unsent.map(({ text }) => text), this.text].filter(Boolean).join("\n\n");
    for (const attachment of unsent.flatMap(({ attachments }) => attachments)) this.attach(attachment);
  }

  #setAttachments(attachments: readonly Attachment[]): void {
    this.#attachments = attachments;
    void this.#storage.update(ATTACHMENTS_KEY, withoutSecrets(attachments));
  }
}

/** The prompts that Up recalls. A prompt is forgotten along with its session. */
export class PromptHistory {
  readonly #storage: KeyValueStore;

  constructor(storage: KeyValueStore) {
    this.#storage = storage;
  }

  /** The latest comes last. */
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

  setSession(text: string, session: string): void {
    this.#sent = this.#sent.map((sent) => (sent.text === text ? { text, session } : sent));
  }

  keepOnly(sessions: readonly string[]): void {
    this.#sent = this.#sent.filter(({ session }) => !session || sessions.includes(session));
  }

  get #sent(): SentPrompt[] {
    return this.#storage.get(HISTORY_KEY, []);
  }

  set #sent(sent: SentPrompt[]) {
    void this.#storage.update(HISTORY_KEY, sent);
  }
}

function withoutSecrets(attachments: readonly Attachment[]): Attachment[] {
  return attachments.filter(({ mayBeSecret }) => !mayBeSecret);
}
