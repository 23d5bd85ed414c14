import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page as Tab } from "playwright-core";
import { messageOf } from "../../base/errors.ts";
import { Serial } from "../../base/serial.ts";
import { type Resolver, resolvesToPrivate, systemResolver } from "./addresses.ts";
import { type Chrome, launchChrome } from "./chrome.ts";
import { type PageContent, pageContent, type Reading } from "./page-content.ts";

export const DEFAULT_SEARCH_URL = "https://www.google.com/search?q=%s";

const LONGEST_VISIT_MS = 45_000;
/** How long a page's scripts get to fill it in. */
const SETTLE_MS = 2000;
/** The window stays for a while, so that the user can answer a consent form or a captcha in it. */
const IDLE_MS = 300_000;

export interface WebSettings {
  readonly searchUrl: string;
  /** The path of Chrome or Chromium. If empty, an installed one is looked for. */
  readonly program: string;
}

export interface BrowserSetup {
  readonly home: string;
  /** The folder with playwright-core and the script that reads a page. */
  readonly assets: string;
  readonly settings: () => WebSettings;
  readonly resolve?: Resolver;
}

export interface Page extends PageContent {
  /** The address after any redirects. */
  readonly address: string;
  readonly status: number | undefined;
}

/** The user's Chrome, started when first needed. It reads one page at a time. */
export class Browser {
  readonly settings: () => WebSettings;
  readonly resolve: Resolver;
  readonly #setup: BrowserSetup;
  readonly #work = new Serial();
  #chrome: Chrome | undefined;
  #idle: NodeJS.Timeout | undefined;
  /** The visit under way. Only its approved `origin` may be private. `blockedUrl` is the first page that was refused. */
  #visit: { readonly origin: string; blockedUrl?: string } | undefined;

  constructor(setup: BrowserSetup) {
    this.#setup = setup;
    this.settings = setup.settings;
    this.resolve = setup.resolve ?? systemResolver;
  }

  read(url: URL, reading: Reading, signal: AbortSignal): Promise<Page> {
    return this.#work.run(async () => {
      signal.throwIfAborted();
      clearTimeout(this.#idle);
      try {
        return await this.#read(url, reading, signal);
      } finally {
        this.#idle = setTimeout(() => void this.close(), IDLE_MS).unref();
      }
    });
  }

  close(): Promise<void> {
    return this.#work.run(async () => this.#chrome?.close());
  }

  async #read(url: URL, reading: Reading, stopped: AbortSignal): Promise<Page> {
    const { home, assets } = this.#setup;
    if (!this.#chrome?.isOpen()) {
      // A closing Chrome holds its profile until it has exited.
      await this.#chrome?.close();
      const mayLoad = (address: string, isPage: boolean) => this.#mayLoad(address, isPage);
      this.#chrome = await launchChrome({ home, assets, program: this.settings().program, mayLoad });
    }
    const chrome = this.#chrome;
    const tab = await chrome.freshTab();
    this.#visit = { origin: url.origin };
    const visit = this.#visit;

    // Closing the browser makes every pending call fail. Closing only the tab can hang while it navigates.
    const abort = () => void chrome.close().catch(() => undefined);
    const timeout = setTimeout(abort, LONGEST_VISIT_MS);
    stopped.addEventListener("abort", abort);
    try {
      stopped.throwIfAborted();
      return await readTab(tab, url, reading, await readFile(join(assets, "page.js"), "utf8"));
    } catch (cause) {
      stopped.throwIfAborted();
      const why = visit.blockedUrl
        ? `it leads to the private address ${visit.blockedUrl}, which needs a visit of its own`
        : tab.isClosed()
          ? "it took too long, or the user closed it"
          : messageOf(cause).replace(/^\w+\.\w+: |( at http|\n).*/gs, "");
      throw new Error(`The page could not be read: ${why}.`, { cause });
    } finally {
      clearTimeout(timeout);
      stopped.removeEventListener("abort", abort);
    }
  }

  async #mayLoad(address: string, isPage: boolean): Promise<boolean> {
    const [url, visit] = [new URL(address), this.#visit];
    if (url.origin === visit?.origin || !(await resolvesToPrivate(url, this.resolve))) return true;
    if (visit && isPage) visit.blockedUrl ??= url.href;
    return false;
  }
}

async function readTab(tab: Tab, url: URL, reading: Reading, script: string): Promise<Page> {
  const response = await tab.goto(url.href, { waitUntil: "domcontentloaded", timeout: 0 });
  await tab.waitForLoadState("networkidle", { timeout: SETTLE_MS }).catch(() => undefined);
  const content = pageContent.parse(
    await tab.evaluate(`(() => { ${script}; return ds4Page.read("${reading}"); })()`),
  );
  if (!/^https?:/.test(tab.url())) throw new Error("it went on to something that is no web page");
  return { ...content, address: tab.url(), status: response?.status() };
}
