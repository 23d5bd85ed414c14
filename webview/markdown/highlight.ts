import hljs from "highlight.js/lib/common";

/** Longer code is shown plain, since highlighting it would hold up the panel. */
const LONGEST_HIGHLIGHTED = 30_000;

/** By its name, or by the extension of its files. */
export function isLanguage(name: string): boolean {
  return hljs.getLanguage(name) !== undefined;
}

/** HTML in which the code stays text. */
export function highlight(code: string, language: string): string {
  const isKnown = isLanguage(language) && code.length <= LONGEST_HIGHLIGHTED;
  return hljs.highlight(code, { language: isKnown ? language : "plaintext" }).value;
}
