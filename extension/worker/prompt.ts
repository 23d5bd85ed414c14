import type { TextPart } from "../chat/dialects/dialect.ts";
import { trusted } from "../chat/dialects/dialect.ts";
import type { AssistantMessage, Conversation } from "../chat/messages.ts";
import { exchangesOf, renderReply } from "../chat/render.ts";
import type { LoadedModel } from "./load.ts";

export interface Prompt {
  readonly tokens: Int32Array;
  /** The system text and the tools, which other sessions share. */
  readonly prefixLength: number;
  /** The places that the user may go back to: the prefix's end, and just before each of their later messages. */
  readonly landmarks: readonly number[];
  /** Where the reply's own turn begins. */
  readonly replyStart: number;
}

const REMINDER_INTERVAL = 50_000;

/** Turns conversations into tokens. A conversation that has grown gives the same tokens, and more. */
export class PromptBuilder {
  readonly #model: LoadedModel;
  /** The last conversation's stretches, so that only what is new gets tokenized. */
  #known = new Map<string, Int32Array>();

  constructor(model: LoadedModel) {
    this.#model = model;
  }

  async build({ system, tools, messages, thinking }: Conversation, replyThinks: boolean): Promise<Prompt> {
    const { dialect, engine } = this.#model;
    const thinks = dialect.thinks(thinking);
    const used = new Map<string, Int32Array>();
    const stretches: Int32Array[] = [];
    let length = 0;
    const add = (tokens: Int32Array) => {
      stretches.push(tokens);
      length += tokens.length;
    };
    // Stretches meet at control tokens, so they tokenize apart as they would together.
    const addText = async (parts: TextPart[]) => {
      const key = JSON.stringify(parts);
      const tokens = this.#known.get(key) ?? (await engine.tokenize(parts));
      used.set(key, tokens);
      add(tokens);
    };

    await addText(dialect.prefix(system, tools));
    const prefixLength = length;
    const landmarks = [prefixLength];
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
    }
    const replyStart = length;
    await addText([trusted(dialect.replyStart(replyThinks))]);

    this.#known = used;
    return { tokens: concatenate(stretches, length), prefixLength, landmarks, replyStart };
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
