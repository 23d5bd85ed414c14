import { mayBeginChanges } from "../../edits/headers.ts";
import type { Dialect, Markup } from "../dialect.ts";
import type { ToolSchema } from "../messages.ts";
import { ALTERNATIVES, synonymsOf } from "../synonyms.ts";
import type { Branch, Emit, Enter, Finding, Glyph, State } from "./states.ts";
import { advance, choice, either, freeText, skipNewlines } from "./states.ts";
import { integer, jsonString, withFirstLine } from "./values.ts";

/** Splits trusted text as the model's vocabulary does. */
export type Spell = (text: string) => Glyph[];

type Property = ToolSchema["parameters"]["properties"][string];

const AMBIGUOUS: State = { place: "ambiguous", step: () => AMBIGUOUS };

const NULL = ["null", "None"];
const BOOLEANS = ["true", "false", "True", "False"];

/** The start of a reply in which only whole calls of `tools`, with their own parameters, can be written. */
export function replyGrammar(
  dialect: Dialect,
  tools: readonly ToolSchema[],
  thinks: boolean,
  spell: Spell,
): State {
  const calls = new CallGrammar(dialect.markup, tools, spell);
  const text = freeText("text", tools.length > 0 ? calls.openings() : []);
  if (!thinks) return text;

  const { thinkingEnd } = dialect;
  const afterThinking = thinkingEnd.endsWith("\n") ? skipNewlines(text) : text;
  return freeText(
    "reasoning",
    [thinkingEnd.trimEnd(), thinkingEnd.trim()].map((tag) => [spell(tag), () => afterThinking]),
  );
}

class CallGrammar {
  readonly #markup: Markup;
  readonly #tools: readonly ToolSchema[];
  readonly #spell: Spell;

  constructor(markup: Markup, tools: readonly ToolSchema[], spell: Spell) {
    this.#markup = markup;
    this.#tools = tools;
    this.#spell = spell;
  }

  /** What ends a reply's text and begins its calls. */
  openings(): Branch[] {
    return ["\n\n", "\n", ""].map((lead) => [
      this.#spell(lead + this.#markup.open.trimEnd()),
      () => skipNewlines(choice(this.#calls(""))),
    ]);
  }

  #calls(lead: string): Branch[] {
    return this.#tools.flatMap((tool) =>
      this.#delimiter(lead + this.#markup.openCall(tool.name), (emit) => {
        emit({ type: "call", name: tool.name });
        return choice(this.#arguments(tool, []));
      }),
    );
  }

  #afterCall(): State {
    const { separator, close, quoting } = this.#markup;
    if (close) {
      const complete: State = { place: "complete", step: () => undefined };
      const endings = [close, `${close}\n`].flatMap((text) => this.#delimiter(text, () => complete));
      return choice([...this.#calls(separator), ...endings]);
    }
    // Where each call is a block of its own, text may follow it. A closing tag in that text shows that the
    // call's own closing tags were part of a value, which has thus been cut short.
    const closer = this.#markup.closeArgument(true).trim();
    const strayCloser: Branch[] = quoting === "none" ? [[this.#spell(closer), () => AMBIGUOUS]] : [];
    return skipNewlines(freeText("text", [...this.openings(), ...strayCloser]));
  }

  /** Any parameter that is not `given` yet, or the call's end once the required ones are. */
  #arguments(tool: ToolSchema, given: readonly string[]): Branch[] {
    const { properties, required = [] } = tool.parameters;
    const names = Object.keys(properties);
    const branches = Object.entries(properties)
      .filter(([name]) => !given.includes(name))
      .flatMap(([name, property]) => {
        const following = () => this.#arguments(tool, [...given, name]);
        const spellings = [name, ...synonymsOf(name, names)].map((spelling) => ({ spelling, name }));
        const alternatives = (ALTERNATIVES[name] ?? []).map((other) => ({ spelling: other, name: other }));
        return [...spellings, ...alternatives].flatMap(({ spelling, name }) =>
          this.#argument(spelling, given.length, property, (isString, emit) => {
            emit({ type: "argument", name, isString });
            const value = this.#value(property, isString, !required.includes(name), following);
            if (name !== "changes") return value;
            // Only the header's form is held to. Its numbers and tags stay the model's own, since they are the check.
            return withFirstLine(value, (line) => mayBeginChanges(line, "crc" in properties ? "crc" : "tag"));
          }),
        );
      });
    if (!required.every((name) => given.includes(name))) return branches;
    const end = emitting({ type: "called" }, () => this.#afterCall());
    return [...branches, ...this.#delimiter(this.#markup.closeCall(given.length), end)];
  }

  /** A value may be marked as the other kind than it is, as a number in quotes is. The tool's schema converts it. */
  #argument(
    name: string,
    index: number,
    property: Property,
    enter: (isString: boolean, emit: Emit) => State,
  ): Branch[] {
    const isText = property.type === "string";
    const opening = (isString: boolean) => this.#markup.openArgument(name, isString, index);
    const kinds = opening(true) === opening(false) ? [isText] : [isText, !isText];
    return kinds.flatMap((isString) => this.#delimiter(opening(isString), (emit) => enter(isString, emit)));
  }

  #value(property: Property, isString: boolean, isOptional: boolean, following: () => Branch[]): State {
    const closer = this.#markup.closeArgument(isString);
    const closed = () => choice([[this.#spell(closer), () => choice(following())]]);
    const oneOf = (words: readonly unknown[]) =>
      choice(words.map(String).map((text) => [this.#spell(text), emitting({ type: "value", text }, closed)]));
    const nothing = isOptional ? NULL : [];

    if (Array.isArray(property.enum)) return oneOf(isString ? property.enum : NULL);
    if (property.type === "boolean") return oneOf([...BOOLEANS, ...nothing]);
    if (property.type === "integer" || (property.type === "string" && !isString))
      return either(integer(closed()), oneOf(nothing));
    if (property.type !== "string")
      throw new Error(`Parameters of type ${String(property.type)} have no grammar.`);

    switch (this.#markup.quoting) {
      case "json":
        return jsonString(() => choice(following()));
      case "control-token":
        return freeText("string", [[this.#spell(closer), () => choice(following())]]);
      case "none":
        return this.#unquotedString(closer, following);
    }
  }

  /**
   * Without quoting, a value ends where markup goes on: at its closing tag on a line of its own or, if that tag is
   * missing or inside a line, at the next parameter or at the call's end. Any other closing tag is content.
   */
  #unquotedString(closer: string, following: () => Branch[]): State {
    const rest = (certainAt: string) => unlessContent(choice(following()), certainAt);
    const [nextArgument = ""] = this.#markup.openArgument("\0", true, 0).split("\0");
    const callEnd = this.#markup.closeCall(1);
    const markupAfter = (lead: string) =>
      [nextArgument, callEnd].map((tag): Branch => [
        this.#spell(lead + tag),
        (emit) => advance(rest(">"), this.#spell(tag), emit) ?? AMBIGUOUS,
      ]);
    // These are the tags of a call that has lost all its other closing ones.
    const outer = [this.#markup.open.trimEnd(), callEnd.slice(callEnd.lastIndexOf("\n") + 1)]
      .filter((tag) => this.#spell(tag).length === 1)
      .map((tag): Branch => [this.#spell(`\n${tag}`), () => AMBIGUOUS]);
    return freeText("string", [
      [this.#spell(closer.trimEnd()), () => skipNewlines(rest("=>"))],
      ...["\n", closer.trimStart(), closer.trim()].flatMap(markupAfter),
      ...outer,
    ]);
  }

  /** JSON may also come without the spaces that Python writes. */
  #delimiter(text: string, enter: Enter): Branch[] {
    const spellings = this.#markup.quoting === "json" ? new Set([text, text.replaceAll(" ", "")]) : [text];
    return [...spellings].map((spelling) => [this.#spell(spelling), enter]);
  }
}

/**
 * Without quoting, a closing tag that is not followed by another tag was meant as content.
 * Forcing markup there would cut the value short unnoticed, so the reply ends instead.
 * After one of the characters in `certainAt`, it can only be markup.
 */
function unlessContent(markup: State, certainAt: string): State {
  return {
    place: markup.place,
    step(glyph, emit) {
      const next = markup.step(glyph, emit);
      if (!next) return AMBIGUOUS;
      return certainAt.includes(glyph) ? next : unlessContent(next, certainAt);
    },
  };
}

function emitting(finding: Finding, next: () => State): Enter {
  return (emit) => {
    emit(finding);
    return next();
  };
}
