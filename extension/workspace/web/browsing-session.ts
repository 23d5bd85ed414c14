import { parseWebUrl, resolvesToPrivate } from "./addresses.ts";
import type { Browser, Page } from "./browser.ts";

const LINK = /(?<!\\)\]\((https?:\/\/[^\s()]+)\)/g;

/** One session's use of the browser. It remembers which links the model has been shown. */
export class BrowsingSession {
  readonly #browser: Browser;
  readonly #links = new Set<string>();
  /** The search queries so far. A link that merely repeats a query came from the model, so it does not count as shown. */
  readonly #queries: string[] = [];

  constructor(browser: Browser) {
    this.#browser = browser;
  }

  get hasBeenUsed(): boolean {
    return this.#queries.length > 0;
  }

  hasShown({ href }: URL): boolean {
    return this.#links.has(href);
  }

  resolvesToPrivate(url: URL): Promise<boolean> {
    return resolvesToPrivate(url, this.#browser.resolve);
  }

  searchAddress(query: string): URL {
    const template = this.#browser.settings().searchUrl;
    if (!template.includes("%s")) throw new Error(`The search address ${template} has no %s for the query.`);
    return parseWebUrl(template.replaceAll("%s", encodeURIComponent(query)));
  }

  search(query: string, signal: AbortSignal): Promise<Page> {
    return this.#collectLinks(query, this.#browser.read(this.searchAddress(query), "results", signal));
  }

  visit(url: URL, signal: AbortSignal): Promise<Page> {
    return this.#collectLinks("", this.#browser.read(url, "article", signal));
  }

  async #collectLinks(query: string, reading: Promise<Page>): Promise<Page> {
    this.#queries.push(query.toLowerCase());
    const page = await reading;
    for (const [, link = ""] of page.markdown.matchAll(LINK)) {
      const url = URL.parse(link);
      if (url && !this.#repeatsQuery(url)) this.#links.add(url.href);
    }
    return page;
  }

  #repeatsQuery({ host, pathname, search }: URL): boolean {
    const address = (host + pathname + search).replace(/\/$/, "").toLowerCase();
    return this.#queries.some((query) => query.includes(address));
  }
}
