import { settle, toHtml } from "./render.ts";

/** An open block is parsed again only when it has grown by this share, which spreads the cost evenly. */
const REPARSE_SHARE = 1 / 32;

/** Draws Markdown as it arrives, at a cost for each piece that does not depend on how much came before. */
export class GrowingMarkdown {
  readonly #settled = document.createElement("div");
  readonly #tail = document.createElement("div");
  /** The text of the tail. */
  #open = "";
  #unparsed = 0;
  #drawn = 0;

  constructor(root: HTMLElement) {
    this.#settled.className = "settled";
    root.replaceChildren(this.#settled, this.#tail);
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
    if (html) {
      this.#settled.insertAdjacentHTML("beforeend", html);
      this.#settled.classList.toggle("ends-in-part", this.#settled.lastElementChild?.matches(".part"));
    }
    this.#tail.innerHTML = toHtml(rest);
    this.#open = rest;
    this.#unparsed = 0;
  }
}

/** The innermost block at the end, where text that is not parsed yet goes. */
function lastLeaf(element: Element): Element {
  const last = element.lastElementChild;
  return last?.matches("div, p, pre, pre > code, ul, ol, li, blockquote") ? lastLeaf(last) : element;
}
