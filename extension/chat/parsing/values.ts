import type { Enter, State } from "./states.ts";
import { isControl } from "./states.ts";

const INTEGER = /^(0|-?[1-9]\d{0,14})$/;
const ESCAPE_BEGINNING = /^\\(u[\da-fA-F]{0,3})?$/;
const ESCAPE = /^\\(["\\/bfnrt]|u[\da-fA-F]{4})$/;

export function integer(next: State, soFar = ""): State {
  return {
    place: "markup",
    step(glyph, emit) {
      const longer = soFar + glyph;
      if (longer !== "-" && !INTEGER.test(longer))
        return INTEGER.test(soFar) ? next.step(glyph, emit) : undefined;
      emit({ type: "value", text: glyph });
      return integer(next, longer);
    },
  };
}

/** The inside of a JSON string and its closing quote. Small models write raw line breaks, which are clear enough. */
export function jsonString(enter: Enter): State {
  const inside: State = {
    place: "string",
    step(glyph, emit) {
      if (glyph === '"') return enter(emit);
      if (glyph === "\\") return escape(glyph);
      if (isControl(glyph)) return undefined;
      emit({ type: "value", text: glyph });
      return inside;
    },
  };
  const escape = (soFar: string): State => ({
    place: "markup",
    step(glyph, emit) {
      const longer = soFar + glyph;
      if (!ESCAPE.test(longer)) return ESCAPE_BEGINNING.test(longer) ? escape(longer) : undefined;
      emit({ type: "value", text: JSON.parse(`"${longer}"`) as string });
      return inside;
    },
  });
  return inside;
}
