import { beginsHeader, LONGEST_HEADER, readHeader } from "../../edits/headers.ts";
import type { Span } from "../../edits/lines.ts";
import type { Token } from "../../dialects/parsing/reply-reader.ts";
import type { State } from "../../dialects/parsing/states.ts";
import { advance } from "../../dialects/parsing/states.ts";
import { LONGEST_MATCH } from "./corpus.ts";
import type { Sources } from "./sources.ts";

/** Where a reply stands after some tokens, sampled or only guessed. */
export interface Trail {
  readonly state: State;
  /** The latest tokens. */
  readonly history: readonly number[];
  /** The beginning of the argument's current line, and how many came before it. */
  readonly line: string;
  readonly lines: number;
  /** The old lines of the hunk that is being written, in the corpus, and how many lines its header ended. */
  readonly hunk?: Span & { readonly after: number };
}

/** What is being written. Each has its own habits of copying. A `value` is an argument's first line. */
export type Scene = "prose" | "markup" | "value" | "header" | "code";

export function trailAfterPrompt(prompt: Int32Array, state: State): Trail {
  return { state, history: Array.from(prompt.subarray(-LONGEST_MATCH)), line: "", lines: 0 };
}

export function sceneOf({ state: { place }, line, lines }: Trail): Scene {
  if (place === "reasoning" || place === "text") return "prose";
  if (place !== "string") return "markup";
  if (beginsHeader(line)) return "header";
  return lines === 0 ? "value" : "code";
}

/** A token that the grammar does not take leaves it where it was. */
export function extended(trail: Trail, id: number, { glyphs }: Token, sources: Sources): Trail {
  let { line, lines, hunk } = trail;
  const state = advance(trail.state, glyphs, (finding) => {
    if (finding.type === "argument") [line, lines, hunk] = ["", 0, undefined];
    if (finding.type !== "value") return;
    const ended = (line + finding.text).split("\n");
    line = (ended.pop() ?? "").slice(0, LONGEST_HEADER);
    lines += ended.length;
    for (const header of ended.flatMap((each) => readHeader(each) ?? [])) {
      const old = sources.linesNamedBy(header);
      hunk = old && { ...old, after: lines };
    }
  });
  const history = [...trail.history.slice(1 - LONGEST_MATCH), id];
  return { state: state ?? trail.state, history, line, lines, hunk };
}
