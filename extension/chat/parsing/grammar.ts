import type { Dialect, Markup } from "../dialects/dialect.ts";
import type { ToolSchema } from "../messages.ts";
import type { Branch, Enter, Finding, Glyph, State } from "./states.ts";
import { choice, freeText, skipNewlines } from "./states.ts";
import { integer, jsonString } from "./values.ts";

/** Splits trusted text as the model's vocabulary does. */
export type Spell = (text: string) => Glyph[];

type Property = ToolSchema["parameters"]["properties"][string];

const AMBIGUOUS: State = { place: "ambiguous", step: () => AMBIGUOUS };

/** The start of a reply in which only whole calls of `tools`, with their own parameters, can be written. */
export function replyGrammar(
  dialect: Dialect,
  tools: readonly ToolSchema[],
  thinks: boolean,
  spell: Spell,
): State {
  const calls = new CallGrammar(dialect.markup, tools, spell);
  const leads = tools.length > 0 ? ["\n\n", "\n", ""] : [];
  const text = freeText(
    "text",
    leads.map((lead) => [spell(lead + dialect.markup.open), () => calls.first()]),
  );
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

  first(): State {
    return choice(this.#calls(""));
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
    const complete: State = { place: "complete", step: () => (quoting === "none" ? AMBIGUOUS : undefined) };
    const endings = [close, `${close}\n`].flatMap((text) => this.#delimiter(text, () => complete));
    return choice([...this.#calls(separator), ...endings]);
  }

  /** Any parameter that is not `given` yet, or the call's end once the required ones are. */
  #arguments(tool: ToolSchema, given: readonly string[]): Branch[] {
    const { properties, required = [] } = tool.parameters;
    const branches = Object.entries(properties)
      .filter(([name]) => !given.includes(name))
      .flatMap(([name, property]) => {
        const isString = property.type === "string";
        return this.#delimiter(this.#markup.openArgument(name, isString, given.length), (emit) => {
          emit({ type: "argument", name, isString });
          return this.#value(property, () => this.#arguments(tool, [...given, name]));
        });
      });
    if (!required.every((name) => given.includes(name))) return branches;
    return [...branches, ...this.#delimiter(this.#markup.closeCall(given.length), () => this.#afterCall())];
  }

  #value(property: Property, following: () => Branch[]): State {
    const closer = this.#markup.closeArgument(property.type === "string");
    const closed = () => choice([[this.#spell(closer), () => choice(following())]]);
    const oneOf = (words: readonly unknown[]) =>
      choice(words.map(String).map((text) => [this.#spell(text), emitting({ type: "value", text }, closed)]));

    if (Array.isArray(property.enum)) return oneOf(property.enum);
    if (property.type === "boolean") return oneOf([true, false]);
    if (property.type === "integer") return integer(closed());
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

  #unquotedString(closer: string, following: () => Branch[]): State {
    const afterTag = () => unlessContent(choice([[this.#spell("\n"), () => choice(following())]]));
    return freeText(
      "string",
      [closer.trimEnd(), closer.trim()].map((tag) => [this.#spell(tag), afterTag]),
    );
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
 */
function unlessContent(markup: State): State {
  return {
    place: markup.place,
    step(glyph, emit) {
      const next = markup.step(glyph, emit);
      if (!next) return AMBIGUOUS;
      return glyph === "=" || glyph === ">" ? next : unlessContent(next);
    },
  };
}

function emitting(finding: Finding, next: () => State): Enter {
  return (emit) => {
    emit(finding);
    return next();
  };
}
