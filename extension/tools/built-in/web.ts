import { closeSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { truncate } from "../../edits/listing.ts";
import type { Outputs } from "../../workspace/outputs.ts";
import { parseWebUrl } from "../../workspace/web/addresses.ts";
import type { Page } from "../../workspace/web/browser.ts";
import { defineTool, type ToolResult } from "../tool.ts";

const INLINE_LINES = 100;
const INLINE_CHARACTERS = 10_000;
const MAX_HEADING = 300;
const FIRST_ERROR_STATUS = 400;

export const googleSearchTool = defineTool({
  name: "google_search",
  description: "Search the web.",
  validator: z.strictObject({ query: z.string().min(1) }),
  effect: "search",
  subject: ({ query }) => query,
  async run({ query }, { browsing, outputs, signal }) {
    return toResult(await browsing.search(query, signal), [], outputs);
  },
});

export const visitPageTool = defineTool({
  name: "visit_page",
  description: "Show a web page as Markdown.",
  validator: z.strictObject({ url: z.string() }),
  effect: "visit",
  subject: ({ url }) => url,
  async run(input, { browsing, outputs, signal }) {
    const url = parseWebUrl(input.url);
    const page = await browsing.visit(url, signal);
    const heading = [
      page.title && `# ${page.title}`,
      page.address === url.href ? "" : `[now at ${page.address}]`,
    ];
    return toResult(page, heading.filter(Boolean), outputs);
  },
});

/** Returns the start of a page. If there is more, the whole page is saved as an output that the model can read. */
function toResult({ markdown, status = 0 }: Page, heading: readonly string[], outputs: Outputs): ToolResult {
  const lines = markdown.trim().split("\n");
  const inline = truncate(lines.slice(0, INLINE_LINES).join("\n"), INLINE_CHARACTERS);
  const failed = status >= FIRST_ERROR_STATUS;
  const rows = [...(failed ? [`[HTTP ${status}]`] : []), ...heading.map((row) => truncate(row, MAX_HEADING))];
  rows.push(inline || "[no text]");
  if (inline !== markdown.trim()) {
    const { name, descriptor } = outputs.create();
    try {
      writeFileSync(descriptor, `${lines.join("\n")}\n`);
    } finally {
      closeSync(descriptor);
    }
    rows.push(`[lines 1-${inline.split("\n").length} of ${lines.length}; read or search the path ${name}]`);
  }
  return { text: rows.join("\n"), failed };
}
