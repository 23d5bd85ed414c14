import { splitFinished, toHtml } from "./render.ts";

/** The unfinished block is parsed again only when it has grown by this fraction, which spreads the cost evenly. */
const REPARSE_SHARE = 1 / 32;
/** Finished blocks are grouped in pages of this much HTML, which the browser skips while they are out of view. */
const PAGE_CHARACTERS = 8000;

/** Draws Markdown as it arrives, at a cost for each piece that does not depend on how much came before. */
export class StreamingMarkdown {
  readonly #tail = document.createElement("div");
  #page = newPage();
  #pageSize = 0;
  /** The Markdown of the unfinished block, which `#tail` shows. */
  #tailText = "";
  #unparsedLength = 0;
  #drawnLength = 0;

  constructor(root: HTMLElement) {
    root.replaceChildren(this.#page, this.#tail);
  }

  /** Draws the whole text so far, which must begin with the text of the previous call. */
  draw(text: string): void {
    const piece = text.slice(this.#drawnLength);
    this.#drawnLength = text.length;
    this.#tailText += piece;
    this.#unparsedLength += piece.length;
    if (this.#unparsedLength >= this.#tailText.length * REPARSE_SHARE) this.#parse();
    else lastLeaf(this.#tail).append(piece);
  }

  #parse(): void {
    const { html, rest } = splitFinished(this.#tailText);
    if (html) this.#appendFinished(html);
    this.#tail.innerHTML = toHtml(rest);
    this.#tailText = rest;
    this.#unparsedLength = 0;
  }

  #appendFinished(html: string): void {
    if (this.#pageSize > PAGE_CHARACTERS) {
      this.#page.classList.add("full");
      this.#tail.before((this.#page = newPage()));
      this.#pageSize = 0;
    }
    const blocks = document.createElement("div");
    blocks.className = this.#tail.className;
    blocks.innerHTML = html;
    this.#page.append(blocks);
    this.#pageSize += html.length;
    this.#tail.classList.toggle("after-part", blocks.lastElementChild?.matches(".part"));
  }
}

function newPage(): HTMLElement {
  return Object.assign(document.createElement("div"), { className: "finished-page" });
}

/** Finds the innermost block at the end, to which text is appended until it is parsed. */
function lastLeaf(element: Element): Element {
  const last = element.lastElementChild;
  return last?.matches("div, p, pre, pre > code, ul, ol, li, blockquote") ? lastLeaf(last) : element;
}
