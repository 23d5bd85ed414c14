import { randomUUID } from "node:crypto";
import type { Shown } from "../edits/shown.ts";
import type { NewEntry } from "../sessions/entries.ts";

export interface Prompt {
  readonly text: string;
  readonly attachment?: string;
  /** Names what the attachment holds, for the user. */
  readonly labels?: string[];
  /** The lines that the attachment shows, which the model can then edit without a read. */
  readonly shown?: Shown[];
  /**
   * Go ahead of other windows, and end as soon as a reply's edits succeed, without a closing word.
   * Nothing is asked: the files in `shown` may be edited, and whatever else would ask is refused.
   */
  readonly endAfterEdit?: boolean;
}

export interface Queued {
  readonly id: string;
  readonly prompt: Prompt;
}

export function entryOf({ endAfterEdit, ...prompt }: Prompt): NewEntry {
  return { role: "user", ...prompt };
}

/** What the user has typed while the agent works. It reaches the model with the next tool results. */
export class PromptQueue {
  readonly #onChange: () => void;
  #items: readonly Queued[] = [];

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get items(): readonly Queued[] {
    return this.#items;
  }

  add(prompt: Prompt): void {
    this.#set([...this.#items, { id: randomUUID(), prompt }]);
  }

  /** Nothing if it has been delivered meanwhile. */
  remove(id: string): Prompt | undefined {
    const found = this.#items.find((item) => item.id === id);
    if (found) this.#set(this.#items.filter((item) => item !== found));
    return found?.prompt;
  }

  takeAll(): Prompt[] {
    const prompts = this.#items.map(({ prompt }) => prompt);
    if (prompts.length > 0) this.#set([]);
    return prompts;
  }

  /** Hands over each prompt in turn. One that cannot be delivered stays. */
  async deliver(take: (prompt: Prompt) => Promise<void>): Promise<void> {
    for (let [next] = this.#items; next; [next] = this.#items) {
      this.remove(next.id);
      try {
        await take(next.prompt);
      } catch (error) {
        this.#set([next, ...this.#items]);
        throw error;
      }
    }
  }

  #set(items: readonly Queued[]): void {
    this.#items = items;
    this.#onChange();
  }
}
