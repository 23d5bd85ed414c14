import { plain, trusted } from "../dialects/dialect.ts";
import type { ReplyReader } from "../dialects/parsing/reply-reader.ts";
import type { LoadedModel } from "./load.ts";

const MOST_SINGLE_REFUSALS = 32;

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

  let id = engine.sample(output, { ...dialect.sampling, random: Math.random() });
  if (!isAllowed(id)) {
    const meant = vocabulary.isControl(id)
      ? await whatWasMeant(model, reader, vocabulary.text(id))
      : undefined;
    if (meant) return meant;
    if (vocabulary.isControl(id) && reader.place === "text") return undefined;
    id = sampleAllowed(model, output, isAllowed);
  }
  return vocabulary.endsTurn(id) ? new Int32Array() : Int32Array.of(id);
}

/**
 * Draws as if every token that is not allowed were masked. Asking about the whole vocabulary takes as long as
 * several passes, so at first only the tokens that come up are asked about.
 */
export function sampleAllowed(
  { engine, dialect, vocabulary }: LoadedModel,
  output: number,
  isAllowed: (id: number) => boolean,
): number {
  const sample = (mask: Uint8Array, temperature = dialect.sampling.temperature) =>
    engine.sample(output, { ...dialect.sampling, temperature, random: Math.random() }, mask);
  const mask = new Uint8Array(vocabulary.size).fill(1);
  for (let refusals = 0; refusals < MOST_SINGLE_REFUSALS; refusals++) {
    // Min-p is measured from the likeliest token, so that one must be allowed before any is drawn.
    const likeliest = sample(mask, 0);
    const id = isAllowed(likeliest) ? sample(mask) : likeliest;
    if (isAllowed(id)) return id;
    mask[id] = 0;
  }
  return sample(mask.map((_, id) => Number(isAllowed(id))));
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
