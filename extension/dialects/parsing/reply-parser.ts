import { randomUUID } from "node:crypto";
import type { AssistantMessage, ReplyPart, ToolCall } from "../messages.ts";
import { areCallsRepeating } from "../repetition.ts";
import {
  advance,
  type Emit,
  type Glyph,
  ignore,
  type ParseEvent,
  type ParserState,
  type ReplyRegion,
} from "./states.ts";

export interface Token {
  readonly bytes: Uint8Array;
  /** A control token's spelling as one glyph. For any other token its text, with U+FFFD for a part of a character. */
  readonly glyphs: string | readonly [Glyph];
}

interface ParsedCall {
  readonly name: string;
  readonly values: (Extract<ParseEvent, { type: "argument" }> & { text: string })[];
}

/** The first bytes of a UTF-8 character at the end of some bytes, which are read as Latin-1. */
const PARTIAL_CHARACTER = /([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/;
const NO_BYTES = Buffer.alloc(0);

/** Parses one reply token by token, and tells which tokens may come next. */
export class ReplyParser {
  readonly #onPart: (part: ReplyPart) => void;
  readonly #wideCharacters: readonly string[];
  #state: ParserState;
  /** The bytes of a character that the latest tokens have only begun. The parser gets it once it is whole. */
  #partial: Buffer = NO_BYTES;
  readonly #prose = { reasoning: "", text: "" };
  readonly #calls: ParsedCall[] = [];
  #tokens = 0;
  #tokensBeforeCalls = 0;
  #isRepeatingCalls = false;

  constructor(grammar: ParserState, onPart: (part: ReplyPart) => void) {
    this.#state = grammar;
    this.#wideCharacters = grammar.wideCharacters ?? [];
    this.#onPart = onPart;
  }

  get region(): ReplyRegion {
    return this.#state.region;
  }

  /** Whether the latest token has finished a call, and the model has begun to repeat its calls in a loop. */
  get isRepeatingCalls(): boolean {
    return this.#isRepeatingCalls;
  }

  /** Whether the latest token holds only the first bytes of a character. */
  get isInsideCharacter(): boolean {
    return this.#partial.length > 0;
  }

  allows(token: Token): boolean {
    return token.glyphs.length > 0 && this.#after(token, ignore) !== undefined;
  }

  take(token: Token): void {
    const events: ParseEvent[] = [];
    const next = this.#after(token, (event) => events.push(event));
    if (!next) throw new Error("The grammar does not allow this token here.");
    [this.#state, this.#partial] = next;

    this.#tokens++;
    const hasText = events.some(({ type }) => type === "text");
    const isBeforeCalls = this.#calls.length === 0 && (hasText || (this.#inProse && !this.#state.buffered));
    if (isBeforeCalls) this.#tokensBeforeCalls = this.#tokens;
    this.#isRepeatingCalls = false;
    for (const event of joinTexts(events)) this.#handle(event);
  }

  /** Returns the reply if it ends here, and how many of its tokens to keep. If a call is unfinished, all are dropped. */
  finish(withCalls: boolean): Pick<AssistantMessage, "reasoning" | "text" | "calls"> & { tokens: number } {
    const { region, buffered } = this.#state;
    if (buffered && (region === "reasoning" || region === "text"))
      this.#handle({ type: region, text: buffered });
    const hasCalls = this.#calls.length > 0;
    const keepsCalls =
      withCalls && hasCalls && (this.#inProse || region === "complete" || this.#isRepeatingCalls);
    return {
      ...this.#prose,
      calls: keepsCalls ? this.#calls.map(toToolCall) : [],
      tokens: keepsCalls || (this.#inProse && !hasCalls) ? this.#tokens : this.#tokensBeforeCalls,
    };
  }

  get #inProse(): boolean {
    return this.region === "reasoning" || this.region === "text";
  }

  /** Returns what `#state` and `#partial` would be after the token, or undefined if the grammar does not allow it. */
  #after(token: Token, emit: Emit): [ParserState, Buffer] | undefined {
    const [glyphs, partial] = wholeCharacters(this.#partial, token);
    const state = advance(this.#state, glyphs, emit);
    if (!state || partial.length === 0) return state && [state, partial];
    // A character may begin only if it can be finished. U+FFFD stands for all that the grammar does not tell apart.
    const completions = this.#wideCharacters.filter((each) => Buffer.from(each).indexOf(partial) === 0);
    return ["\ufffd", ...completions].some((each) => advance(state, each, ignore))
      ? [state, partial]
      : undefined;
  }

  #handle(event: ParseEvent): void {
    const values = this.#calls.at(-1)?.values;
    const value = values?.at(-1);
    switch (event.type) {
      case "call":
        this.#calls.push({ name: event.name, values: [] });
        this.#onPart(event);
        break;
      case "call-end":
        this.#isRepeatingCalls = areCallsRepeating(this.#calls.map((call) => JSON.stringify(call)));
        break;
      case "argument":
        values?.push({ ...event, text: "" });
        break;
      case "value":
        if (!value) break;
        value.text += event.text;
        this.#onPart({ type: "argument", name: value.name, text: event.text });
        break;
      default:
        this.#prose[event.type] += event.text;
        this.#onPart({ type: event.type, text: event.text });
    }
  }
}

/** Decodes a token that follows the `partial` bytes. Returns its glyphs, and the bytes that it leaves undecoded. */
function wholeCharacters(partial: Buffer, { bytes, glyphs }: Token): [ArrayLike<Glyph>, Buffer] {
  if (typeof glyphs !== "string") return [[...partial.toString().split(""), ...glyphs], NO_BYTES];
  if (partial.length === 0 && !glyphs.endsWith("\ufffd")) return [glyphs, NO_BYTES];
  const all = Buffer.concat([partial, bytes]);
  const end = PARTIAL_CHARACTER.exec(all.toString("latin1"))?.index ?? all.length;
  return [all.toString("utf8", 0, end), all.subarray(end)];
}

/** The parser emits single characters, and a listener wants one part for each token. */
function joinTexts(events: readonly ParseEvent[]): ParseEvent[] {
  const joined: ParseEvent[] = [];
  for (const event of events) {
    const last = joined.at(-1);
    if (last?.type === event.type && "text" in last && "text" in event)
      joined[joined.length - 1] = { ...last, text: last.text + event.text };
    else joined.push(event);
  }
  return joined;
}

function toToolCall({ name, values }: ParsedCall): ToolCall {
  const entries = values.map(({ name, decode, text }) => [name, decode(text)] as const);
  return { id: randomUUID(), name, arguments: Object.fromEntries(entries) };
}
