import { settle, toHtml } from "./render.ts";

/** An open block is parsed again only when it has grown by this share, which spreads the cost evenly. */
const REPARSE_SHARE = 1 / 32;
/** What has settled is drawn in pages of this much HTML, which cost nothing while they are out of view. */
const PAGE_CHARACTERS = 8000;

/** Draws Markdown as it arrives, at a cost for each piece that does not depend on how much came before. */
export class GrowingMarkdown {
  readonly #tail = document.createElement("div");
  #page = newPage();
  #onPage = 0;
  /** The text of the tail. */
  #open = "";
  #unparsed = 0;
  #drawn = 0;

  constructor(root: HTMLElement) {
    root.replaceChildren(this.#page, this.#tail);
  }

  /** `text` begins with the text of the last call. */
  draw(text: string): void {
    const piece = text.slice(this.#drawn);
    this.#drawn = text.length;
    this.#open += piece;
    this.#unparsed += piece.length;
    if (this.#unparsed >= this.#open.length * REPARSE_SHARE) this.#parse();
    else lastLeaf(this.#tail).append(piece);
  }

  #parse(): void {
    const { html, rest } = settle(this.#open);
    if (html) this.#settle(html);
    this.#tail.innerHTML = toHtml(rest);
    this.#open = rest;
    this.#unparsed = 0;
  }

  #settle(html: string): void {
    if (this.#onPage > PAGE_CHARACTERS) {
      this.#page.classList.add("full");
      this.#tail.before((this.#page = newPage()));
      this.#onPage = 0;
    }
    const blocks = document.createElement("div");
    blocks.className = this.#tail.className;
    blocks.innerHTML = html;
    this.#page.append(blocks);
    this.#onPage += html.length;
    this.#tail.classList.toggle("after-part", blocks.lastElementChild?.matches(".part"));
  }
}

function newPage(): HTMLElement {
  return Object.assign(document.createElement("div"), { className: "settled" });
}

/** The innermost block at the end, where text that is not parsed yet goes. */
function lastLeaf(element: Element): Element {
  const last = element.lastElementChild;
  return last?.matches("div, p, pre, pre > code, ul, ol, li, blockquote") ? lastLeaf(last) : element;
}
