import { type Dialect, plain, type TextPart } from "../../dialects/dialect.ts";
import type { Conversation, Message, ToolSchema } from "../../dialects/messages.ts";
import { renderReply } from "../../dialects/render.ts";
import { formatAnchor, type HunkHeader, LISTING_ROWS } from "../../edits/headers.ts";
import { lengthOf, type Span } from "../../edits/lines.ts";
import type { LoadedModel } from "../load.ts";
import type { TokenCache } from "../token-cache.ts";
import { MAX_MATCH_LENGTH, NgramIndex, NO_TOKEN } from "./ngram-index.ts";

const EXPECTED_REPLY_SIZE = 4096;
const NEWLINE = 0x0a;

/**
 * Indexes the text that drafts are copied from: example tool calls, the prompt, the files that the model has read
 * (both their line anchors and their bare text), and last the reply itself as it grows.
 */
export class DraftSources {
  readonly ngrams: NgramIndex;
  #anchors: Span = { start: 0, end: 0 };
  #replyStart = 0;
  /** `lineStarts` holds the position in the index of each row's text, followed by the end of the last row. */
  readonly #files: { rows: ListingRow[]; lineStarts: number[] }[] = [];

  private constructor(expectedSize: number) {
    this.ngrams = new NgramIndex(expectedSize);
  }

  static async gather(
    { dialect, vocabulary }: LoadedModel,
    cache: TokenCache,
    { tools, messages }: Conversation,
    prompt: Int32Array,
  ): Promise<DraftSources> {
    const listings = findListings(messages);
    const tokenizeEach = (texts: string[]) => Promise.all(texts.map((text) => cache.tokenize([plain(text)])));
    const [examples, headers, files] = await Promise.all([
      Promise.all(exampleReplies(dialect, tools).map((parts) => cache.tokenize(parts))),
      tokenizeEach(listings.map(headersOf)),
      tokenizeEach(listings.map(textOf)),
    ]);
    const texts = [...examples, prompt, ...headers, ...files];
    const sources = new DraftSources(texts.reduce((sum, { length }) => sum + length, EXPECTED_REPLY_SIZE));

    // Only the latest matches are tried, so the likelier sources come later.
    const withoutPlaceholders = (tokens: Int32Array) =>
      tokens.map((id) => (vocabulary.text(id) === PLACEHOLDER ? NO_TOKEN : id));
    const { ngrams } = sources;
    for (const tokens of examples) ngrams.addText(withoutPlaceholders(tokens));
    const afterExamples = ngrams.size;
    for (const tokens of headers) ngrams.addText(tokens);
    sources.#anchors = { start: afterExamples, end: ngrams.size };
    ngrams.addText(prompt);
    for (const [index, tokens] of files.entries()) {
      const start = ngrams.addText(tokens);
      const lineStarts = [start];
      tokens.forEach((id, at) => {
        for (const byte of vocabulary.token(id).bytes) if (byte === NEWLINE) lineStarts.push(start + at + 1);
      });
      sources.#files.push({ rows: listings[index] ?? [], lineStarts });
    }
    sources.#replyStart = ngrams.addText(prompt.subarray(-MAX_MATCH_LENGTH));
    return sources;
  }

  isInAnchors(position: number): boolean {
    return position >= this.#anchors.start && position < this.#anchors.end;
  }

  isInReply(position: number): boolean {
    return position >= this.#replyStart;
  }

  /** Finds the lines that a hunk's header refers to, in the latest listing that has them, as a span of the index. */
  spanForHeader(header: HunkHeader): Span | undefined {
    for (const { rows, lineStarts } of this.#files.toReversed()) {
      const named = rowsForHeader(header, rows);
      if (named) return { start: lineStarts[named.start] ?? 0, end: lineStarts[named.end] ?? 0 };
    }
    return undefined;
  }
}

/** Stands for an argument's value in the example calls, and is never drafted. */
const PLACEHOLDER = "x";
const VALUE_PREFIXES: Partial<Record<string, string>> = { changes: "@1" };

/** Renders example calls of each tool, so that their markup can be drafted before the model has ever written it. */
function exampleReplies(dialect: Dialect, tools: readonly ToolSchema[]): TextPart[][] {
  return tools.flatMap(({ name, parameters: { properties, required = [] } }) =>
    [Object.keys(properties), required].map((names) => {
      const values = names.map(
        (parameter) =>
          [
            parameter,
            properties[parameter]?.type === "string" ? (VALUE_PREFIXES[parameter] ?? "") + PLACEHOLDER : 1,
          ] as const,
      );
      const call = { id: "", name, arguments: Object.fromEntries(values) };
      const calls = names === required ? [call] : [call, call];
      return renderReply(
        dialect,
        { role: "assistant", reasoning: "", text: "", calls, ending: "complete" },
        false,
      );
    }),
  );
}

export interface ListingRow {
  /** The line's number and tag, such as `10:tk`, or just `10` where lines have no tags. */
  readonly anchor: string;
  readonly text: string;
}

/** What the model copies is nearly always from something recent. */
const LISTINGS_KEPT = 40;

/** Returns the listings in a conversation, oldest first. A listing is a file's numbered lines as the model saw them. */
export function findListings(messages: readonly Message[]): ListingRow[][] {
  const texts = messages.flatMap((message) => {
    if (message.role === "assistant") return [];
    return message.role === "user" ? (message.attachment ?? []) : message.text;
  });
  return texts
    .slice(-LISTINGS_KEPT)
    .map((text) =>
      Array.from(text.matchAll(LISTING_ROWS), ([, anchor = "", text = ""]) => ({ anchor, text })),
    )
    .filter((rows) => rows.length > 0);
}

export function textOf(rows: readonly ListingRow[]): string {
  return rows.map(({ text }) => `${text}\n`).join("");
}

/** Writes each row's anchor as a hunk's header, so that a line's tag can be drafted after its number. */
function headersOf(rows: readonly ListingRow[]): string {
  return rows.map(({ anchor }) => `@${anchor}\n`).join("");
}

/** Returns the span of rows that a hunk's header refers to, or undefined if its first line is not among them. */
export function rowsForHeader(header: HunkHeader, rows: readonly ListingRow[]): Span | undefined {
  const anchor = formatAnchor(header.start, header.firstTag);
  const start = rows.findIndex((row) => row.anchor === anchor);
  if (start < 0) return undefined;
  return { start, end: Math.min(rows.length, start + Math.max(1, lengthOf(header))) };
}
