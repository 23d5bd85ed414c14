// The building blocks of a reply's parser. States are immutable, so a token can be tried on one without any effect.
// That lets the same parser decide which tokens may be sampled.

/** The parser's unit of input: one UTF-16 code unit of ordinary text, or the whole spelling of a control token. */
export type Glyph = string;

export const isControl = (glyph: Glyph): boolean => glyph.length > 1;

/**
 * The part of a reply that a state is in. `string` is the inside of a string value, and `markup` any other part of a
 * call. `complete` follows a closed block of calls. `ambiguous` means that a value's end cannot be told from its text.
 */
export type ReplyRegion = "reasoning" | "text" | "markup" | "string" | "complete" | "ambiguous";

export type ParseEvent =
  | { readonly type: "reasoning" | "text" | "value"; readonly text: string }
  | { readonly type: "call"; readonly name: string }
  | { readonly type: "call-end" }
  /** The `value` events that follow are this argument's text, and `decode` turns all of that text into its value. */
  | { readonly type: "argument"; readonly name: string; readonly decode: (text: string) => unknown };

export type Emit = (event: ParseEvent) => void;

export interface ParserState {
  readonly region: ReplyRegion;
  /** Text that is not emitted yet, because it may turn out to begin a delimiter. */
  readonly buffered?: string;
  /** Only on a grammar's first state: the characters beyond ASCII that its names and constants are spelled with. */
  readonly wideCharacters?: readonly string[];
  /** Returns the state after `glyph`, or undefined if that glyph cannot come here. */
  step(glyph: Glyph, emit: Emit): ParserState | undefined;
}

/** Makes a state when the parser gets there, which lets a grammar be recursive. */
export type Enter = (emit: Emit) => ParserState;

/** A delimiter, and the state that follows it. */
export type Branch = readonly [glyphs: readonly Glyph[], enter: Enter];

export const ignore: Emit = () => undefined;

export function advance(from: ParserState, glyphs: ArrayLike<Glyph>, emit: Emit): ParserState | undefined {
  let state: ParserState | undefined = from;
  for (let index = 0; state && index < glyphs.length; index++) state = state.step(glyphs[index] ?? "", emit);
  return state;
}

/** Reads one branch's delimiter. Where one delimiter begins another, the longer is followed as long as it matches. */
export function choice(branches: readonly Branch[]): ParserState {
  const finished = branches.find(([glyphs]) => glyphs.length === 0)?.[1];
  return {
    region: finished?.(ignore).region ?? "markup",
    step(glyph, emit) {
      const rest = branches
        .filter(([glyphs]) => glyphs[0] === glyph)
        .map(([glyphs, enter]): Branch => [glyphs.slice(1), enter]);
      if (rest.length > 0) return continueWith(rest, emit);
      return finished?.(emit).step(glyph, emit);
    },
  };
}

function continueWith(branches: readonly Branch[], emit: Emit): ParserState {
  const [first] = branches;
  return first && branches.every(([glyphs]) => glyphs.length === 0) ? first[1](emit) : choice(branches);
}

/** Reads any ordinary text, up to one of the delimiters. Once a control token has come, its delimiter must follow. */
export function freeText(
  region: "reasoning" | "text" | "string",
  delimiters: readonly Branch[],
): ParserState {
  const type = region === "string" ? "value" : region;
  const buffering = (buffer: readonly Glyph[]): ParserState => ({
    region,
    buffered: buffer.join(""),
    step(glyph, emit) {
      const seen = [...buffer, glyph];
      // Keeps the longest tail that could begin a delimiter, and emits the text before it.
      for (let released = 0; released <= seen.length; released++) {
        const tail = seen.slice(released);
        const matching = delimiters.filter(([glyphs]) => tail.every((one, index) => glyphs[index] === one));
        if (tail.length > 0 && matching.length === 0) continue;
        if (tail.length === 0 && isControl(glyph)) break;

        if (released > 0) emit({ type, text: seen.slice(0, released).join("") });
        const rest = matching.map(([glyphs, enter]): Branch => [glyphs.slice(tail.length), enter]);
        const committed = isControl(glyph) || rest.some(([glyphs]) => glyphs.length === 0);
        return committed ? continueWith(rest, emit) : buffering(tail);
      }
      return undefined;
    },
  });
  return buffering([]);
}

/** Goes on with the first of the states that takes the next glyph. */
export function either(first: ParserState, ...others: ParserState[]): ParserState {
  return {
    region: first.region,
    step: (glyph, emit) =>
      others.reduce((next, other) => next ?? other.step(glyph, emit), first.step(glyph, emit)),
  };
}

export function skipNewlines(next: ParserState): ParserState {
  const state: ParserState = {
    region: next.region,
    step: (glyph, emit) => (glyph === "\n" ? state : next.step(glyph, emit)),
  };
  return state;
}
