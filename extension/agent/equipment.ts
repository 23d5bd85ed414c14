import { join } from "node:path";
import { FormerTexts } from "../edits/former-texts.ts";
import { historyFolder } from "../files/history.ts";
import { Jobs } from "../shell/jobs.ts";
import type { Language } from "../tools/language.ts";
import { Outputs } from "../tools/outputs.ts";
import type { Browser } from "../web/browser.ts";
import { Browsing } from "../web/browsing.ts";
import type { Permissions } from "./approvals/permissions.ts";

export interface EquipmentSetup {
  readonly home: string;
  readonly permissions: Permissions;
  readonly browser: Browser;
  readonly language?: Language;
}

/** What a session's tools keep from turn to turn. */
export interface Kit {
  readonly outputs: Outputs;
  readonly jobs: Jobs;
  readonly browsing: Browsing;
  readonly formerTexts: FormerTexts;
}

/** What the tools of one window or command line need beyond its files. */
export class Equipment {
  readonly home: string;
  readonly permissions: Permissions;
  readonly language: Language | undefined;
  readonly #browser: Browser;
  readonly #kits = new Map<string, Kit>();

  constructor({ home, permissions, browser, language }: EquipmentSetup) {
    this.home = home;
    this.permissions = permissions;
    this.language = language;
    this.#browser = browser;
  }

  kitOf(session: string): Kit {
    const known = this.#kits.get(session);
    if (known) return known;
    const outputs = new Outputs(join(historyFolder(this.home, session), "outputs"));
    const kit = {
      outputs,
      jobs: new Jobs(outputs),
      browsing: new Browsing(this.#browser),
      formerTexts: new FormerTexts(),
    };
    this.#kits.set(session, kit);
    return kit;
  }

  /** Ends every job, and the browser. */
  async close(): Promise<void> {
    await Promise.all([this.#browser.close(), ...[...this.#kits.values()].map(({ jobs }) => jobs.stopAll())]);
  }
}
