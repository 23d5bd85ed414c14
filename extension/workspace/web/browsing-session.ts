import { isPrivateHost, parseWebUrl, resolvesToPrivate } from "./addresses.ts";
import type { Browser, Page } from "./browser.ts";

const LINK = /(?<!\\)\]\((https?:\/\/[^\s()]+)\)/g;

/** One session's use of the browser. It remembers which links the model has been shown. */
export class BrowsingSession {
  readonly #browser: Browser;
  readonly #links = new Set<string>();
  /** The search queries so far. A link that merely repeats a query came from the model, so it does not count as shown. */
  readonly #queries: string[] = [];
  /** What the lookup for the latest approval found. The visit goes by this, since a later lookup may differ. */
  #approved: { readonly href: string; readonly isPrivate: boolean } | undefined;

  constructor(browser: Browser) {
    this.#browser = browser;
  }

  get hasBeenUsed(): boolean {
    return this.#queries.length > 0;
  }

  hasShown({ href }: URL): boolean {
    return this.#links.has(href);
  }

  async resolvesToPrivate(url: URL): Promise<boolean> {
    const isPrivate = await resolvesToPrivate(url, this.#browser.resolve);
    this.#approved = { href: url.href, isPrivate };
    return isPrivate;
  }

  searchAddress(query: string): URL {
    const template = this.#browser.settings().searchUrl;
    if (!template.includes("%s")) throw new Error(`The search address ${template} has no %s for the query.`);
    return parseWebUrl(template.replaceAll("%s", encodeURIComponent(query)));
  }

  search(query: string, signal: AbortSignal): Promise<Page> {
    // The user chose the search address, which may be that of their own server.
    const visit = { url: this.searchAddress(query), reading: "results", allowsPrivate: true } as const;
    return this.#collectLinks(query, this.#browser.read(visit, signal));
  }

  visit(url: URL, signal: AbortSignal): Promise<Page> {
    // An address that is plainly private was approved as such, without a lookup.
    const allowsPrivate = this.#approved?.href === url.href ? this.#approved.isPrivate : isPrivateHost(url);
    this.#approved = undefined;
    return this.#collectLinks("", this.#browser.read({ url, reading: "article", allowsPrivate }, signal));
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
