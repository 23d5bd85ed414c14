import { join } from "node:path";
import { FormerTexts } from "../edits/former-texts.ts";
import { historyFolder } from "../sessions/files.ts";
import type { EditMode } from "../edits/modes.ts";
import { builtInTools } from "../tools/providers.ts";
import type { Tool } from "../tools/tool.ts";
import { Jobs } from "../workspace/shell/jobs.ts";
import type { LanguageServices } from "../workspace/language.ts";
import { Outputs } from "../workspace/outputs.ts";
import type { Browser } from "../workspace/web/browser.ts";
import { Browsing } from "../workspace/web/browsing.ts";
import type { Permissions } from "./approvals/permissions.ts";

export interface ToolsetOptions {
  readonly home: string;
  readonly permissions: Permissions;
  readonly browser: Browser;
  readonly language?: LanguageServices;
}

/** What a session's tools keep from turn to turn. */
export interface SessionResources {
  readonly outputs: Outputs;
  readonly jobs: Jobs;
  readonly browsing: Browsing;
  readonly formerTexts: FormerTexts;
}

/** What the tools of one window or command line need beyond its files. */
export class Toolset {
  readonly home: string;
  readonly permissions: Permissions;
  readonly language: LanguageServices | undefined;
  readonly #browser: Browser;
  readonly #kits = new Map<string, SessionResources>();

  constructor({ home, permissions, browser, language }: ToolsetOptions) {
    this.home = home;
    this.permissions = permissions;
    this.language = language;
    this.#browser = browser;
  }

  tools(editMode: EditMode): Tool[] {
    return builtInTools(editMode, this.language !== undefined);
  }

  resourcesOf(session: string): SessionResources {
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
