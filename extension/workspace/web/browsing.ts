import { leadsInward, webAddress } from "./addresses.ts";
import type { Browser, Page } from "./browser.ts";

const LINK = /(?<!\\)\]\((https?:\/\/[^\s()]+)\)/g;

/** One session's use of the browser. It remembers which links the model has been shown. */
export class Browsing {
  readonly #browser: Browser;
  readonly #links = new Set<string>();
  /** A page may echo what it was sent, which must not pass for a link that the page gave. */
  readonly #sent: string[] = [];

  constructor(browser: Browser) {
    this.#browser = browser;
  }

  get hasBegun(): boolean {
    return this.#sent.length > 0;
  }

  hasShown({ href }: URL): boolean {
    return this.#links.has(href);
  }

  leadsInward(url: URL): Promise<boolean> {
    return leadsInward(url, this.#browser.resolve);
  }

  searchAddress(query: string): URL {
    const template = this.#browser.settings().searchUrl;
    if (!template.includes("%s")) throw new Error(`The search address ${template} has no %s for the query.`);
    return webAddress(template.replaceAll("%s", encodeURIComponent(query)));
  }

  search(query: string, signal: AbortSignal): Promise<Page> {
    return this.#take(query, this.#browser.read(this.searchAddress(query), "results", signal));
  }

  visit(url: URL, signal: AbortSignal): Promise<Page> {
    return this.#take("", this.#browser.read(url, "article", signal));
  }

  async #take(sent: string, reading: Promise<Page>): Promise<Page> {
    this.#sent.push(sent.toLowerCase());
    const page = await reading;
    for (const [, link = ""] of page.markdown.matchAll(LINK)) {
      const url = URL.parse(link);
      if (url && !this.#isEcho(url)) this.#links.add(url.href);
    }
    return page;
  }

  #isEcho({ host, pathname, search }: URL): boolean {
    const address = (host + pathname + search).replace(/\/$/, "").toLowerCase();
    return this.#sent.some((query) => query.includes(address));
  }
}
