import { plain, trusted } from "../chat/dialects/dialect.ts";
import type { ReplyReader } from "../chat/parsing/reply-reader.ts";
import type { LoadedModel } from "./load.ts";

/**
 * Samples what comes next in a reply, from one output of the last pass: the model's own choice wherever the grammar allows it.
 * Resolves with no tokens when the model ends its turn, which it always may, and with nothing when it closes a call
 * that it never opened.
 */
export async function pickTokens(
  model: LoadedModel,
  reader: ReplyReader,
  output: number,
): Promise<Int32Array | undefined> {
  const { engine, dialect, vocabulary } = model;
  const isAllowed = (id: number) => vocabulary.endsTurn(id) || reader.allows(vocabulary.token(id));
  const sample = (allowed?: Uint8Array) =>
    engine.sample(output, { ...dialect.sampling, random: Math.random() }, allowed);

  let id = sample();
  if (!isAllowed(id)) {
    const meant = vocabulary.isControl(id)
      ? await whatWasMeant(model, reader, vocabulary.text(id))
      : undefined;
    if (meant) return meant;
    if (vocabulary.isControl(id) && reader.place === "text") return undefined;
    // Asking about the whole vocabulary takes milliseconds, so it waits for a first choice to be refused.
    id = sample(new Uint8Array(vocabulary.size).map((_, other) => Number(isAllowed(other))));
  }
  return vocabulary.endsTurn(id) ? new Int32Array() : Int32Array.of(id);
}

/** A control token out of place often has a plain meaning. */
async function whatWasMeant(
  model: LoadedModel,
  reader: ReplyReader,
  spelling: string,
): Promise<Int32Array | undefined> {
  const { engine, dialect } = model;
  const { markup } = dialect;
  const opensCalls = markup.open.includes(spelling);
  const closesCalls = markup.closeCall(1).includes(spelling);

  // The model wants to act: its thinking is closed, and it decides again.
  if (reader.place === "reasoning" && opensCalls) return engine.tokenize([trusted(dialect.thinkingEnd)]);
  // The model quotes the token, as it must to edit a file that spells it.
  const inProse = reader.place === "reasoning" || reader.place === "text";
  if (reader.place === "string" || (inProse && !opensCalls && !closesCalls))
    return engine.tokenize([plain(spelling)]);
  return undefined;
}
