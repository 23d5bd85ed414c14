import { plain } from "../../dialects/dialect.ts";
import type { Conversation } from "../../dialects/messages.ts";
import type { Header } from "../../edits/headers.ts";
import type { Span } from "../../edits/lines.ts";
import type { LoadedModel } from "../load.ts";
import type { TokenCache } from "../token-cache.ts";
import { Corpus, GAP, LONGEST_MATCH } from "./corpus.ts";
import { BLANK, exampleReplies } from "./examples.ts";
import type { Row } from "./listings.ts";
import { headersOf, listingsIn, rowsNamedBy, textOf } from "./listings.ts";

const EXPECTED_REPLY_SIZE = 4096;
const NEWLINE = 0x0a;

/** All that a reply may copy from, in one corpus. The reply itself is added at its end. */
export class Sources {
  readonly corpus: Corpus;
  #anchors: Span = { start: 0, end: 0 };
  #replyStart = 0;
  /** With where each row's text begins in the corpus, and the last one's ends. */
  readonly #files: { rows: Row[]; lineStarts: number[] }[] = [];

  private constructor(expectedSize: number) {
    this.corpus = new Corpus(expectedSize);
  }

  static async gather(
    { dialect, vocabulary }: LoadedModel,
    cache: TokenCache,
    { tools, messages }: Conversation,
    prompt: Int32Array,
  ): Promise<Sources> {
    const listings = listingsIn(messages);
    const tokenizeEach = (texts: string[]) => Promise.all(texts.map((text) => cache.tokenize([plain(text)])));
    const [examples, headers, files] = await Promise.all([
      Promise.all(exampleReplies(dialect, tools).map((parts) => cache.tokenize(parts))),
      tokenizeEach(listings.map(headersOf)),
      tokenizeEach(listings.map(textOf)),
    ]);
    const texts = [...examples, prompt, ...headers, ...files];
    const sources = new Sources(texts.reduce((sum, { length }) => sum + length, EXPECTED_REPLY_SIZE));

    // Only the latest matches are tried, so the likelier sources come later.
    const withGaps = (tokens: Int32Array) => tokens.map((id) => (vocabulary.text(id) === BLANK ? GAP : id));
    const { corpus } = sources;
    for (const tokens of examples) corpus.addText(withGaps(tokens));
    const afterExamples = corpus.size;
    for (const tokens of headers) corpus.addText(tokens);
    sources.#anchors = { start: afterExamples, end: corpus.size };
    corpus.addText(prompt);
    for (const [index, tokens] of files.entries()) {
      const start = corpus.addText(tokens);
      const lineStarts = [start];
      tokens.forEach((id, at) => {
        for (const byte of vocabulary.token(id).bytes) if (byte === NEWLINE) lineStarts.push(start + at + 1);
      });
      sources.#files.push({ rows: listings[index] ?? [], lineStarts });
    }
    sources.#replyStart = corpus.addText(prompt.subarray(-LONGEST_MATCH));
    return sources;
  }

  isInAnchors(position: number): boolean {
    return position >= this.#anchors.start && position < this.#anchors.end;
  }

  isInReply(position: number): boolean {
    return position >= this.#replyStart;
  }

  /** The text of the lines that a hunk's header names, in the latest listing that has them. */
  linesNamedBy(header: Header): Span | undefined {
    for (const { rows, lineStarts } of this.#files.toReversed()) {
      const named = rowsNamedBy(header, rows);
      if (named) return { start: lineStarts[named.start] ?? 0, end: lineStarts[named.end] ?? 0 };
    }
    return undefined;
  }
}
