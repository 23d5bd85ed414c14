import { type FSWatcher, watch } from "node:fs";
import type { Agent } from "../agent/agent.ts";
import { journalPath } from "../base/data-files.ts";
import { isLockedElsewhere } from "../base/lock.ts";
import { Serial } from "../base/serial.ts";
import type { Session } from "../sessions/session.ts";
import type { SessionView } from "./session-view.ts";

/** A writer that dies leaves no trace in the journal, so its lock is polled. */
const POLL_MS = 1000;

/** Shows in a session's view what other windows and terminals write to its journal. */
export class JournalWatcher {
  readonly #home: string;
  readonly #session: Session;
  readonly #agent: Pick<Agent, "running">;
  readonly #view: SessionView;
  readonly #watcher: FSWatcher | undefined;
  readonly #checks = new Serial();
  #timer: NodeJS.Timeout | undefined;
  #isDisposed = false;

  constructor(home: string, session: Session, agent: Pick<Agent, "running">, view: SessionView) {
    this.#home = home;
    this.#session = session;
    this.#agent = agent;
    this.#view = view;
    this.#scheduleCheck(0);
    try {
      this.#watcher = watch(journalPath(home, session.id), () => this.#scheduleCheck(0)).on(
        "error",
        console.error,
      );
    } catch (error) {
      // The system may be out of watches. The next turn reads the journal all the same.
      console.error(error);
    }
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#watcher?.close();
    clearTimeout(this.#timer);
  }

  #scheduleCheck(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#isDisposed)
      this.#timer = setTimeout(() => void this.#checks.run(() => this.#check()), delayMs);
  }

  async #check(): Promise<void> {
    if (this.#isDisposed) return;
    // Our own turn keeps the view up to date. It may also be about to fail on another's lock, so polling goes on.
    if (!this.#agent.running) await this.#readJournal();
    if (this.#view.isRunningElsewhere) this.#scheduleCheck(POLL_MS);
  }

  async #readJournal(): Promise<void> {
    try {
      // The lock is checked first: once it is free, the journal has all of its holder's turn.
      const isLocked = await isLockedElsewhere(this.#home, this.#session.id);
      await this.#session.refresh();
      this.#view.showJournal(isLocked);
    } catch (error) {
      this.#view.showError(error);
      this.#view.showJournal(false);
      this.dispose();
    }
  }
}
