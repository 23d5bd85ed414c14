import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page as Tab, Request, Response } from "playwright-core";
import { messageOf } from "../../base/errors.ts";
import { Serial } from "../../base/serial.ts";
import { isProxyError } from "../proxy.ts";
import { type Resolver, systemResolver } from "./addresses.ts";
import { type Chrome, launchChrome } from "./chrome.ts";
import { NetworkGuard } from "./network-guard.ts";
import { type PageContent, pageContent, type Reading } from "./page-content.ts";

export const DEFAULT_SEARCH_URL = "https://www.google.com/search?q=%s";

const LONGEST_VISIT_MS = 45_000;
/** How long a page's scripts get to fill it in. */
const SETTLE_MS = 2000;
/** The window stays for a while, so that the user can answer a consent form or a captcha in it. */
const IDLE_MS = 300_000;
const UNREACHABLE = "its host was not found, or did not answer";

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

export interface Visit {
  readonly url: URL;
  readonly reading: Reading;
  /** Whether the URL's own host and port may be private. No other may be. */
  readonly allowsPrivate: boolean;
}

/** The user's Chrome, started when first needed. It reads one page at a time. */
export class Browser {
  readonly settings: () => WebSettings;
  readonly resolve: Resolver;
  readonly #setup: BrowserSetup;
  readonly #work = new Serial();
  #chrome: Chrome | undefined;
  #idle: NodeJS.Timeout | undefined;
  #guard: NetworkGuard | undefined;

  constructor(setup: BrowserSetup) {
    this.#setup = setup;
    this.settings = setup.settings;
    this.resolve = setup.resolve ?? systemResolver;
  }

  read(visit: Visit, signal: AbortSignal): Promise<Page> {
    return this.#work.run(async () => {
      signal.throwIfAborted();
      clearTimeout(this.#idle);
      try {
        return await this.#read(visit, signal);
      } finally {
        this.#idle = setTimeout(() => void this.close(), IDLE_MS).unref();
      }
    });
  }

  close(): Promise<void> {
    return this.#work.run(async () => {
      const guard = this.#guard;
      this.#guard = undefined;
      await this.#chrome?.close().finally(() => (this.#chrome = undefined));
      await guard?.close();
    });
  }

  async #read({ url, reading, allowsPrivate }: Visit, stopped: AbortSignal): Promise<Page> {
    const { home, assets } = this.#setup;
    const guard = (this.#guard ??= await NetworkGuard.start(this.resolve));
    if (!this.#chrome?.isOpen()) {
      // A closing Chrome holds its profile until it has exited.
      await this.#chrome?.close();
      this.#chrome = await launchChrome({ home, assets, program: this.settings().program, guard });
    }
    const chrome = this.#chrome;
    const tab = await chrome.freshTab();
    guard.beginVisit(allowsPrivate ? url : undefined);
    let destination = url;
    tab.on("request", (request) => {
      if (isMainPage(request, tab)) destination = new URL(request.url());
    });

    // Closing the browser makes every pending call fail. Closing only the tab can hang while it navigates.
    const abort = () => void chrome.close().catch(() => undefined);
    const timeout = setTimeout(abort, LONGEST_VISIT_MS);
    stopped.addEventListener("abort", abort);
    try {
      stopped.throwIfAborted();
      return await readTab(tab, url, reading, await readFile(join(assets, "page.js"), "utf8"));
    } catch (cause) {
      stopped.throwIfAborted();
      const why = guard.hasRefused(destination)
        ? `it leads to the private address ${destination.href}, which needs a visit of its own`
        : tab.isClosed()
          ? "it took too long, or the user closed it"
          : messageOf(cause).replace(/^\w+\.\w+: |( at http|\n).*/gs, "");
      throw new Error(`The page could not be read: ${why}.`, { cause });
    } finally {
      clearTimeout(timeout);
      stopped.removeEventListener("abort", abort);
    }
  }
}

function isMainPage(request: Request, tab: Tab): boolean {
  return request.isNavigationRequest() && !request.serviceWorker() && request.frame() === tab.mainFrame();
}

async function readTab(tab: Tab, url: URL, reading: Reading, script: string): Promise<Page> {
  // A script may go on to another page, so the response that `goto` gives need not be the last.
  const responses: Response[] = [];
  tab.on("response", (response) => {
    if (isMainPage(response.request(), tab)) responses.push(response);
  });
  await tab.goto(url.href, { waitUntil: "domcontentloaded", timeout: 0 }).catch((cause: unknown) => {
    throw messageOf(cause).includes("ERR_TUNNEL_CONNECTION_FAILED")
      ? new Error(UNREACHABLE, { cause })
      : cause;
  });
  await tab.waitForLoadState("networkidle", { timeout: SETTLE_MS }).catch(() => undefined);
  const content = pageContent.parse(
    await tab.evaluate(`(() => { ${script}; return ds4Page.read("${reading}"); })()`),
  );
  const response = responses.at(-1);
  if (response && isProxyError(response.status(), response.headers())) throw new Error(UNREACHABLE);
  if (!/^https?:/.test(tab.url())) throw new Error("it went on to something that is no web page");
  return { ...content, address: tab.url(), status: response?.status() };
}
