// The building blocks of a reply's grammar. A state never changes, so trying a token on it costs nothing:
// the parser is also the judge of what may be sampled.

/** One UTF-16 unit of ordinary text, or the whole spelling of a control token. */
export type Glyph = string;

export const isControl = (glyph: Glyph): boolean => glyph.length > 1;

/** `ambiguous` and `complete` are the two ways in which markup ends. */
export type Place = "reasoning" | "text" | "markup" | "string" | "complete" | "ambiguous";

export type Finding =
  | { readonly type: "reasoning" | "text" | "value"; readonly text: string }
  | { readonly type: "call"; readonly name: string }
  /** The latest call is whole. */
  | { readonly type: "called" }
  | { readonly type: "argument"; readonly name: string; readonly isString: boolean };

export type Emit = (finding: Finding) => void;

export interface State {
  readonly place: Place;
  /** Text that is kept back, as it may turn out to begin a delimiter. */
  readonly held?: string;
  /** The state after `glyph`, or nothing if it cannot come here. */
  step(glyph: Glyph, emit: Emit): State | undefined;
}

export type Enter = (emit: Emit) => State;

/** A delimiter, and what follows it. */
export type Branch = readonly [glyphs: readonly Glyph[], enter: Enter];

export const ignore: Emit = () => undefined;

export function advance(from: State, glyphs: ArrayLike<Glyph>, emit: Emit): State | undefined {
  let state: State | undefined = from;
  for (let index = 0; state && index < glyphs.length; index++) state = state.step(glyphs[index] ?? "", emit);
  return state;
}

/** Exactly one of the branches: the longest, where one begins another. */
export function choice(branches: readonly Branch[]): State {
  const finished = branches.find(([glyphs]) => glyphs.length === 0)?.[1];
  return {
    place: finished?.(ignore).place ?? "markup",
    step(glyph, emit) {
      const rest = branches
        .filter(([glyphs]) => glyphs[0] === glyph)
        .map(([glyphs, enter]): Branch => [glyphs.slice(1), enter]);
      if (rest.length > 0) return continueWith(rest, emit);
      return finished?.(emit).step(glyph, emit);
    },
  };
}

function continueWith(branches: readonly Branch[], emit: Emit): State {
  const [first] = branches;
  return first && branches.every(([glyphs]) => glyphs.length === 0) ? first[1](emit) : choice(branches);
}

/** Any ordinary text, up to one of the delimiters. A control token commits to its delimiter. */
export function freeText(place: "reasoning" | "text" | "string", delimiters: readonly Branch[]): State {
  const type = place === "string" ? "value" : place;
  const holding = (held: readonly Glyph[]): State => ({
    place,
    held: held.join(""),
    step(glyph, emit) {
      const seen = [...held, glyph];
      for (let released = 0; released <= seen.length; released++) {
        const tail = seen.slice(released);
        const matching = delimiters.filter(([glyphs]) => tail.every((one, index) => glyphs[index] === one));
        if (tail.length > 0 && matching.length === 0) continue;
        if (tail.length === 0 && isControl(glyph)) break;

        if (released > 0) emit({ type, text: seen.slice(0, released).join("") });
        const rest = matching.map(([glyphs, enter]): Branch => [glyphs.slice(tail.length), enter]);
        const committed = isControl(glyph) || rest.some(([glyphs]) => glyphs.length === 0);
        return committed ? continueWith(rest, emit) : holding(tail);
      }
      return undefined;
    },
  });
  return holding([]);
}

/** The first of two states that takes the next glyph. */
export function either(first: State, second: State): State {
  return { place: first.place, step: (glyph, emit) => first.step(glyph, emit) ?? second.step(glyph, emit) };
}

export function skipNewlines(next: State): State {
  const state: State = {
    place: next.place,
    step: (glyph, emit) => (glyph === "\n" ? state : next.step(glyph, emit)),
  };
  return state;
}
