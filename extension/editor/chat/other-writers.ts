import type { FSWatcher } from "node:fs";
import { watch } from "node:fs";
import { isLockedElsewhere } from "../../base/lock.ts";
import { Serial } from "../../base/serial.ts";
import { journalPath } from "../../sessions/files.ts";
import type { Conversation } from "./conversation.ts";

/** A writer that dies leaves no trace in the journal. */
const LOOK_AGAIN_MS = 1000;

/** Keeps a conversation up with what other windows and the command line write to its session. */
export class OtherWriters {
  readonly #home: string;
  readonly #conversation: Conversation;
  readonly #id: string;
  readonly #watcher: FSWatcher | undefined;
  readonly #looks = new Serial();
  #next: NodeJS.Timeout | undefined;
  #isOver = false;

  constructor(home: string, conversation: Conversation, id: string) {
    this.#home = home;
    this.#conversation = conversation;
    this.#id = id;
    this.#lookIn(0);
    try {
      this.#watcher = watch(journalPath(home, id), () => this.#lookIn(0)).on("error", console.error);
    } catch (error) {
      // The system may be out of watches. The next turn catches up all the same.
      console.error(error);
    }
  }

  dispose(): void {
    this.#isOver = true;
    this.#watcher?.close();
    clearTimeout(this.#next);
  }

  #lookIn(milliseconds: number): void {
    clearTimeout(this.#next);
    if (this.#isOver) return;
    this.#next = setTimeout(() => void this.#looks.run(() => this.#look()), milliseconds);
  }

  async #look(): Promise<void> {
    if (this.#isOver) return;
    if (this.#conversation.agent.running) {
      // This window's turn may be about to find the session taken.
      if (this.#conversation.isAtWorkElsewhere) this.#lookIn(LOOK_AGAIN_MS);
      return;
    }
    // The lock first: once it is free, the journal has all of its holder's turn.
    const isAtWork = await isLockedElsewhere(this.#home, this.#id);
    if (!(await this.#conversation.catchUp(isAtWork))) this.dispose();
    else if (isAtWork) this.#lookIn(LOOK_AGAIN_MS);
  }
}
