import type { TextPart } from "../dialects/dialect.ts";
import { trusted } from "../dialects/dialect.ts";
import type { AssistantMessage } from "../dialects/messages.ts";
import { replyGrammar } from "../dialects/parsing/grammar.ts";
import type { State } from "../dialects/parsing/states.ts";
import { exchangesOf, renderReply } from "../dialects/render.ts";
import type { ReplyRequest } from "../models/model.ts";
import type { LoadedModel } from "./load.ts";
import { TokenCache } from "./token-cache.ts";

export interface Prompt {
  readonly tokens: Int32Array;
  /** The system text and the tools, which other sessions share. */
  readonly prefixLength: number;
  /** The places that the user may go back to: the prefix's end, and just before each of their later messages. */
  readonly landmarks: readonly number[];
  /** Where the last reply ends, or 0. */
  readonly answeredLength: number;
  /** Where the new reply's own turn begins. */
  readonly replyStart: number;
  /** What may follow. */
  readonly grammar: State;
}

const REMINDER_INTERVAL = 50_000;

/** Turns conversations into tokens. A conversation that has grown gives the same tokens, and more. */
export class PromptBuilder {
  readonly #model: LoadedModel;
  readonly #cache: TokenCache;

  constructor(model: LoadedModel) {
    this.#model = model;
    this.#cache = new TokenCache(model.engine);
  }

  async build({ system, tools, messages, thinking, textLimit }: ReplyRequest): Promise<Prompt> {
    const { dialect, vocabulary } = this.#model;
    const thinks = dialect.thinks(thinking !== "off");
    const stretches: Int32Array[] = [];
    let length = 0;
    const add = (tokens: Int32Array) => {
      stretches.push(tokens);
      length += tokens.length;
    };
    // Stretches meet at control tokens, so they tokenize apart as they would together.
    const addText = async (parts: TextPart[]) => add(await this.#cache.tokenize(parts));

    await addText(dialect.prefix(system, tools, thinking === "max"));
    const prefixLength = length;
    const landmarks = [prefixLength];
    let answeredLength = 0;
    let remindedAt = 0;
    for (const { input, reply } of exchangesOf(messages)) {
      // One token early, which is where the live state stands: a reply's last token is never evaluated with it.
      if (length > prefixLength && input.some(({ role }) => role === "user")) landmarks.push(length - 1);
      const reminds = length - remindedAt >= REMINDER_INTERVAL;
      if (reminds) remindedAt = length;
      await addText(dialect.input(input, reminds ? tools : undefined));
      if (!reply) break;
      const sampled = this.#sampledHere(reply);
      if (sampled) add(sampled);
      else await addText(renderReply(dialect, reply, thinks));
      answeredLength = length;
    }
    const replyStart = length;
    const replyThinks = thinks && textLimit === undefined;
    // A model that cannot be told not to think is given an empty thought.
    const startsThinking = replyThinks || dialect.thinks(false);
    await addText([
      trusted(
        dialect.replyStart(startsThinking) + (startsThinking && !replyThinks ? dialect.thinkingEnd : ""),
      ),
    ]);

    return {
      tokens: concatenate(stretches, length),
      prefixLength,
      landmarks,
      answeredLength,
      replyStart,
      grammar: replyGrammar(dialect, textLimit === undefined ? tools : [], replyThinks, (text) =>
        vocabulary.spell(text),
      ),
    };
  }

  #sampledHere({ sampled }: AssistantMessage): Int32Array | undefined {
    return sampled?.tokenizer === this.#model.vocabulary.fingerprint
      ? Int32Array.from(sampled.tokens)
      : undefined;
  }
}

function concatenate(stretches: readonly Int32Array[], length: number): Int32Array {
  const tokens = new Int32Array(length);
  let at = 0;
  for (const stretch of stretches) {
    tokens.set(stretch, at);
    at += stretch.length;
  }
  return tokens;
}
