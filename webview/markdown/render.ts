// Renders the model's Markdown as safe HTML: it has no raw HTML and no images, and links only to the web and to files.
import MarkdownIt, { type Token } from "markdown-it";
import { highlight, isLanguage } from "./highlight.ts";

const LONG_BLOCK_LINES = 20;
const WEB_ADDRESS = /^https?:\/\//i;
const FILE_REFERENCE = /^(?!\/\/)([^:#*?"<>|(){}]+?)(?:(?::|#L)([1-9]\d*)(?:[-–]L?([1-9]\d*)|:\d+)?)?$/;

const markdown = new MarkdownIt({ html: false, linkify: true }).disable("image");
const { escapeHtml } = markdown.utils;
const { rules } = markdown.renderer;

markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
markdown.validateLink = (address) => WEB_ADDRESS.test(address) || FILE_REFERENCE.test(address);

rules.link_open = (tokens, index) => {
  const address = String(tokens[index]?.attrGet("href"));
  if (!WEB_ADDRESS.test(address)) return fileLink(markdown.normalizeLinkText(address));
  return `<a href="${escapeHtml(address)}" title="${escapeHtml(address)}">`;
};

rules.code_inline = (tokens, index) => {
  const text = tokens[index]?.content ?? "";
  const code = `<code>${escapeHtml(text)}</code>`;
  return looksLikeFile(text) && tokens[index - 1]?.type !== "link_open"
    ? `${fileLink(text)}${code}</a>`
    : code;
};

rules.fence = rules.code_block = (tokens, index) => {
  const { info = "", content = "" } = tokens[index] ?? {};
  const [language = ""] = info.trim().split(/\s/);
  const code = highlight(content, language);
  const buttons = codeButton("copy", "Copy") + codeButton("insert", "Insert at cursor");
  return `<div class="code"><div class="code-buttons">${buttons}</div><pre tabindex="0"><code>${code}</code></pre></div>`;
};

// markdown-it aligns columns with a `style` attribute, which the content security policy forbids, so use a class.
rules.th_open = rules.td_open = (tokens, index) => {
  const cell = tokens[index];
  return `<${cell?.tag} class="${String(cell?.attrGet("style") ?? "").replace("text-align:", "")}">`;
};

export function toHtml(text: string): string {
  return markdown.render(text);
}

/**
 * Splits a streaming text into HTML that later text cannot change, and the rest. A long list or code block
 * is split too, into parts that the style sheet joins until the whole text is drawn.
 */
export function splitFinished(text: string): { html: string; rest: string } {
  const lines = text.split("\n");
  const tokens: Token[] = [];
  markdown.block.parse(text.slice(0, text.lastIndexOf("\n") + 1), markdown, {}, tokens);
  const lastAt = (depth: number) => tokens.findLast(({ level, map }) => level === depth && map);
  const { type = "", map, content = "" } = lastAt(0) ?? {};
  const [start = 0, end = 0] = map ?? [];
  const splitAt = (line: number) => ({
    html: toHtml(
      lines
        .slice(0, line)
        .map((each) => `${each}\n`)
        .join(""),
    ),
    rest: lines.slice(line).join("\n"),
  });

  if (start > 0 || end < LONG_BLOCK_LINES) return splitAt(start);
  const isOpenFence = type === "fence" && content.split("\n").length === end;
  if (!isOpenFence && !type.endsWith("list_open")) return splitAt(start);
  const { html, rest } = splitAt(isOpenFence ? end - 1 : (lastAt(1)?.map?.[0] ?? 0));
  return {
    html: html && `<div class="part">${html}</div>`,
    rest: isOpenFence ? `${lines[0]}\n${rest}` : rest,
  };
}

export function parseReference(text: string): { path: string; line?: number; lastLine?: number } {
  const [, path = text, line, lastLine] = FILE_REFERENCE.exec(text) ?? [];
  return { path, line: line ? Number(line) : undefined, lastLine: lastLine ? Number(lastLine) : undefined };
}

function looksLikeFile(text: string): boolean {
  const [, path = "", line] = FILE_REFERENCE.exec(text) ?? [];
  const [, extension] = /\w\.([a-z]\w*)$/i.exec(path) ?? [];
  return (
    extension !== undefined &&
    !/\s/.test(path) &&
    Boolean(line ?? (path.includes("/") || isLanguage(extension)))
  );
}

function fileLink(reference: string): string {
  return `<a href="#" data-file="${escapeHtml(reference)}">`;
}

function codeButton(action: string, label: string): string {
  return `<button class="quiet" data-action="${action}" title="${label}" aria-label="${label}"><span class="codicon codicon-${action}" aria-hidden="true"></span></button>`;
}
