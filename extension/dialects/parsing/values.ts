import type { Enter, Finding, State } from "./states.ts";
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

/** A string whose first line that is not blank must pass `mayBegin` as it grows. */
export function withFirstLine(string: State, mayBegin: (line: string) => boolean, soFar = ""): State {
  return {
    ...string,
    step(glyph, emit) {
      const findings: Finding[] = [];
      const next = string.step(glyph, (finding) => findings.push(finding));
      const text = soFar + findings.map((finding) => (finding.type === "value" ? finding.text : "")).join("");
      const line = /^\s*\S.*\n/.exec(text)?.[0];
      if (!next) return undefined;
      // An escape or a closing tag can only end the line, and once it has begun there is no way back.
      const isEnding = next.place !== "string" || Boolean(next.held);
      if (!mayBegin(line ?? (isEnding ? `${text}\n` : text))) return undefined;
      findings.forEach(emit);
      const hasEnded = findings.some(({ type }) => type !== "value");
      return line || hasEnded ? next : withFirstLine(next, mayBegin, text);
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
