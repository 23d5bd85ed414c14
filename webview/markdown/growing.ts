import { settledLength, toHtml } from "./render.ts";

/** An open block is parsed again only when it has grown by this share, which spreads the cost evenly. */
const REPARSE_SHARE = 1 / 32;

/** Draws Markdown as it arrives, at a cost for each piece that does not depend on how much came before. */
export class GrowingMarkdown {
  readonly #tail = document.createElement("div");
  #settled = 0;
  #parsed = 0;
  #drawn = 0;

  constructor(root: HTMLElement) {
    root.replaceChildren(this.#tail);
  }

  /** `text` begins with the text of the last call. */
  draw(text: string): void {
    if (text.length - this.#parsed >= (text.length - this.#settled) * REPARSE_SHARE) this.#parse(text);
    else lastLeaf(this.#tail).append(text.slice(this.#drawn));
    this.#drawn = text.length;
  }

  #parse(text: string): void {
    const open = text.slice(this.#settled);
    const settled = settledLength(open);
    if (settled > 0) this.#tail.insertAdjacentHTML("beforebegin", toHtml(open.slice(0, settled)));
    this.#tail.innerHTML = toHtml(open.slice(settled));
    this.#settled += settled;
    this.#parsed = text.length;
  }
}

/** The innermost block at the end, where text that is not parsed yet goes. */
function lastLeaf(element: Element): Element {
  const last = element.lastElementChild;
  return last?.matches("div, p, pre, pre > code, ul, ol, li, blockquote") ? lastLeaf(last) : element;
}
