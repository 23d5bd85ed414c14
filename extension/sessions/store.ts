import { mkdir, readdir } from "node:fs/promises";
import { hasCode, whyNotWritten } from "../errors.ts";
import { OWNER_ONLY_FOLDER } from "../paths.ts";
import type { Entry, Header } from "./entries.ts";
import { JOURNAL_VERSION } from "./entries.ts";
import { JOURNAL_SUFFIX, journalPath, sessionsFolder } from "./files.ts";
import { sessionId } from "./identity.ts";
import { Journal } from "./journal.ts";
import { Session } from "./session.ts";

export type Beginning = Omit<Header, "version" | "created"> & { created?: number };

/** The sessions of one home. */
export class SessionStore {
  readonly #home: string;

  constructor(home: string) {
    this.#home = home;
  }

  async create(beginning: Beginning, entries: readonly Entry[] = []): Promise<Session> {
    for (let created = beginning.created ?? Math.floor(Date.now() / 1000); ; created++) {
      const id = sessionId(beginning.title, created);
      try {
        await mkdir(sessionsFolder(this.#home), { recursive: true, mode: OWNER_ONLY_FOLDER });
        const header = { version: JOURNAL_VERSION, ...beginning, created };
        await Journal.create(journalPath(this.#home, id), [header, ...entries]);
      } catch (cause) {
        if (hasCode(cause, "EEXIST")) continue;
        throw new Error(`The session could not be created: ${whyNotWritten(cause)}.`, { cause });
      }
      return Session.open(this.#home, id);
    }
  }

  async open(idPrefix: string): Promise<Session> {
    return Session.open(this.#home, await this.#resolve(idPrefix));
  }

  async ids(): Promise<string[]> {
    await mkdir(sessionsFolder(this.#home), { recursive: true, mode: OWNER_ONLY_FOLDER });
    const names = await readdir(sessionsFolder(this.#home));
    return names
      .filter((name) => name.endsWith(JOURNAL_SUFFIX))
      .map((name) => name.slice(0, -JOURNAL_SUFFIX.length));
  }

  async #resolve(idPrefix: string): Promise<string> {
    const [id, ...others] = (await this.ids()).filter(
      (id) => idPrefix && id.startsWith(idPrefix.toLowerCase()),
    );
    if (!id) throw new Error(`No session's id begins with "${idPrefix}".`);
    if (others.length > 0)
      throw new Error(`${others.length + 1} sessions' ids begin with "${idPrefix}". Give more of it.`);
    return id;
  }
}
