import { randomUUID } from "node:crypto";
import { StringDecoder } from "node:string_decoder";
import type { AssistantMessage, ReplyPart } from "../messages.ts";
import { areRepeating } from "../repetition.ts";
import type { Finding, Glyph, Place, State } from "./states.ts";
import { advance, ignore } from "./states.ts";

export interface Token {
  readonly bytes: Uint8Array;
  /** A control token's spelling as one glyph; else the text, with U+FFFD for a part of a character. */
  readonly glyphs: string | readonly [Glyph];
}

interface Call {
  readonly name: string;
  readonly values: { name: string; isString: boolean; text: string }[];
}

/** Reads one reply token by token, and tells which tokens may come next. */
export class ReplyReader {
  readonly #onPart: (part: ReplyPart) => void;
  readonly #decoder = new StringDecoder();
  #state: State;
  /** Ahead of `#state` while a character is incomplete. The grammar treats all such characters alike. */
  #stateAhead: State;
  readonly #said = { reasoning: "", text: "" };
  readonly #calls: Call[] = [];
  #tokens = 0;
  #hasEnoughCalls = false;
  #tokensBeforeCalls = 0;

  constructor(grammar: State, onPart: (part: ReplyPart) => void) {
    this.#state = this.#stateAhead = grammar;
    this.#onPart = onPart;
  }

  get place(): Place {
    return this.#stateAhead.place;
  }

  /** Whether the latest token has finished a call, and only more copies of the calls would follow. */
  get hasEnoughCalls(): boolean {
    return this.#hasEnoughCalls;
  }

  allows(token: Token): boolean {
    return token.glyphs.length > 0 && advance(this.#stateAhead, token.glyphs, ignore) !== undefined;
  }

  take(token: Token): void {
    const glyphs =
      typeof token.glyphs === "string"
        ? this.#decoder.write(token.bytes)
        : [...this.#decoder.end().split(""), ...token.glyphs];
    const findings: Finding[] = [];
    const ahead = advance(this.#stateAhead, token.glyphs, ignore);
    const state = advance(this.#state, glyphs, (finding) => findings.push(finding));
    if (!ahead || !state) throw new Error("The grammar does not allow this token here.");
    [this.#stateAhead, this.#state] = [ahead, state];

    this.#tokens++;
    const spoke = findings.some(({ type }) => type === "text");
    const isBeforeCalls = this.#calls.length === 0 && (spoke || (this.#inProse && !state.held));
    if (isBeforeCalls) this.#tokensBeforeCalls = this.#tokens;
    this.#hasEnoughCalls = false;
    for (const finding of joinTexts(findings)) this.#note(finding);
  }

  /** What the reply amounts to if it ends here, and how many of its tokens that takes. Unfinished calls are dropped. */
  finish(withCalls: boolean): Pick<AssistantMessage, "reasoning" | "text" | "calls"> & { tokens: number } {
    const { place, held } = this.#state;
    if (held && (place === "reasoning" || place === "text")) this.#note({ type: place, text: held });
    const hasCalls = this.#calls.length > 0;
    const keepsCalls =
      withCalls && hasCalls && (this.#inProse || this.place === "complete" || this.#hasEnoughCalls);
    return {
      ...this.#said,
      calls: keepsCalls ? this.#calls.map(toToolCall) : [],
      tokens: keepsCalls || (this.#inProse && !hasCalls) ? this.#tokens : this.#tokensBeforeCalls,
    };
  }

  get #inProse(): boolean {
    return this.place === "reasoning" || this.place === "text";
  }

  #note(finding: Finding): void {
    const values = this.#calls.at(-1)?.values;
    const value = values?.at(-1);
    switch (finding.type) {
      case "call":
        this.#calls.push({ name: finding.name, values: [] });
        this.#onPart(finding);
        break;
      case "called":
        this.#hasEnoughCalls = areRepeating(this.#calls.map((call) => JSON.stringify(call)));
        break;
      case "argument":
        values?.push({ name: finding.name, isString: finding.isString, text: "" });
        break;
      case "value":
        if (!value) break;
        value.text += finding.text;
        this.#onPart({ type: "argument", name: value.name, text: finding.text });
        break;
      default:
        this.#said[finding.type] += finding.text;
        this.#onPart({ type: finding.type, text: finding.text });
    }
  }
}

function joinTexts(findings: readonly Finding[]): Finding[] {
  const joined: Finding[] = [];
  for (const finding of findings) {
    const last = joined.at(-1);
    if (last?.type === finding.type && "text" in last && "text" in finding) {
      joined[joined.length - 1] = { ...last, text: last.text + finding.text };
    } else {
      joined.push(finding);
    }
  }
  return joined;
}

/** Models also spell these as Python does. */
function literalOf(text: string): unknown {
  return JSON.parse(text.toLowerCase().replace("none", "null"));
}

function toToolCall({ name, values }: Call): AssistantMessage["calls"][number] {
  const entries = values.map(
    ({ name, isString, text }) => [name, isString ? text : literalOf(text)] as const,
  );
  return { id: randomUUID(), name, arguments: Object.fromEntries(entries) };
}
