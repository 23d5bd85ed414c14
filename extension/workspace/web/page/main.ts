// Runs inside a visited page, and gives its text as Markdown.
import { Readability } from "@mozilla/readability";
import Turndown from "turndown";
import type { PageContent, Reading } from "../page-content.ts";

const LONGEST_PAGE = 2_000_000;
const LONGEST_SNIPPET = 300;
const MAX_RESULTS = 10;
/** An article with less than this share of the page's text is a wrong guess, as on an index or a forum. */
const SMALLEST_ARTICLE = 0.3;
const NO_TEXT =
  "script, style, noscript, template, svg, canvas, img, picture, video, audio, iframe, input, select";
const PAGE_NAVIGATION = "nav, footer, [role=navigation], [role=contentinfo]";

export function read(reading: Reading): PageContent {
  const markdown =
    (reading === "results" && results()) || (document.contentType.includes("html") ? article() : plainText());
  return { title: document.title, markdown: markdown.slice(0, LONGEST_PAGE) };
}

/** Works for any search engine: a hit is a heading with a link, and its snippet is the text around that. */
function results(): string {
  const hits = [...document.querySelectorAll<HTMLElement>("a[href] :is(h2, h3), :is(h2, h3) a[href]")].filter(
    isVisible,
  );
  const rows = hits.slice(0, MAX_RESULTS).map((hit) => {
    let block = hit;
    const holdsAnother = (element: Element) => hits.some((other) => other !== hit && element.contains(other));
    while (block.parentElement && !holdsAnother(block.parentElement)) block = block.parentElement;
    const snippet = oneLine(block.innerText.replace(hit.innerText, "")).slice(0, LONGEST_SNIPPET);
    return `${link(escaped(oneLine(hit.innerText)), hit.closest("a")?.href ?? "")}\n${escaped(snippet)}`.trim();
  });
  return rows.join("\n\n");
}

function article(): string {
  const page = visibleCopy();
  const whole = page.body.cloneNode(true) as HTMLElement;
  for (const element of whole.querySelectorAll(PAGE_NAVIGATION)) element.remove();
  const found = new Readability(page, {
    serializer: (node) => node as HTMLElement,
    keepClasses: true,
  }).parse();
  const share = oneLine(found?.textContent ?? "").length / oneLine(whole.textContent).length;
  return converter().turndown(found?.content && share >= SMALLEST_ARTICLE ? found.content : whole);
}

function plainText(): string {
  return (document.querySelector("pre") ?? document.documentElement).textContent;
}

/** Returns a copy of the page without what it does not display, and with its links made absolute. */
function visibleCopy(): Document {
  const copy = document.cloneNode(true) as Document;
  const copies = copy.body.querySelectorAll("*");
  document.body.querySelectorAll("*").forEach((element, index) => {
    const copied = copies[index];
    if (element.matches(NO_TEXT) || getComputedStyle(element).display === "none") copied?.remove();
    else if (element instanceof HTMLAnchorElement) copied?.setAttribute("href", element.href);
  });
  return copy;
}

function converter(): Turndown {
  return new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
    .addRule("link", {
      filter: "a",
      replacement: (text, node) => link(oneLine(text), node.getAttribute("href") ?? ""),
    })
    .addRule("bareCode", {
      filter: (node) => node.nodeName === "PRE" && node.firstChild?.nodeName !== "CODE",
      replacement: (_, node) => `\n\n\`\`\`\n${node.textContent.trimEnd()}\n\`\`\`\n\n`,
    })
    .addRule("cell", { filter: ["td", "th"], replacement: (text) => `| ${oneLine(text)} ` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n${cells}|\n` });
}

/** Returns a Markdown link, or only its text if it leads within the page or cannot be visited, to save tokens. */
function link(text: string, address: string): string {
  const isElsewhere = address.split("#")[0] !== location.href.split("#")[0];
  if (!text || !/^https?:/.test(address) || !isElsewhere) return text;
  return `[${text}](${address.replaceAll("(", "%28").replaceAll(")", "%29")})`;
}

function escaped(text: string): string {
  return text.replace(/[[\]\\]/g, "\\$&");
}

function isVisible(element: Element): boolean {
  return element.checkVisibility();
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
