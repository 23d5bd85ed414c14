// What the puppet says: prose for reasoning and answers, and whole replies in a model's own format.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { trusted } from "../../../extension/dialects/dialect.ts";
import { renderReply } from "../../../extension/dialects/render.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { llamaSource } from "../../../scripts/lib/llama.ts";
import type { Call } from "./calls.ts";

export interface ScriptedReply {
  /** What the reply is for, which also says what the results of its calls are. */
  readonly purpose: "reads" | "edits" | "other calls" | "answer";
  readonly reasoning: string;
  readonly text?: string;
  readonly calls?: Call[];
}

export async function countTokens({ engine }: LoadedModel, text: string): Promise<number> {
  return (await engine.tokenize([trusted(text)])).length;
}

/** The text that the model generates for a reply, without the token that ends it. */
export function spell(
  { dialect }: LoadedModel,
  reply: Omit<ScriptedReply, "purpose">,
  thinks: boolean,
): string {
  const calls = (reply.calls ?? []).map(([name, values]) => ({ id: "", name, arguments: values }));
  const parts = renderReply(dialect, { text: "", ...reply, calls }, thinks).slice(1, -1);
  return parts.map(({ text }) => text).join("");
}

/**
 * Returns a function that gives about so many tokens of new prose each time. The sentences are those of llama.cpp's
 * documentation in a fixed shuffle. They are real English and are not in any context, so copying cannot draft them.
 */
export async function openProse(tokenizer: LoadedModel): Promise<(tokens: number) => Promise<string>> {
  const source = await llamaSource();
  const pages = readdirSync(source, { recursive: true }).filter((path) => path.endsWith(".md"));
  const found = pages.flatMap(
    (path) =>
      readFileSync(join(source, path), "utf8").match(/(?<=^|\. |- )[A-Z][a-z][A-Za-z ,'-]{40,}\.(?=\s)/gm) ??
      [],
  );
  // Sentences that begin alike could be drafted from each other.
  const distinct = new Map(found.sort().map((sentence) => [sentence.slice(0, 20), sentence]));
  const hash = (text: string) => createHash("sha1").update(text).digest("hex");
  const shuffled = [...distinct.values()].map((sentence) => hash(sentence) + sentence).sort();
  const words = shuffled.flatMap((keyed) => keyed.slice(hash("").length).split(" "));
  let next = 0;
  return async (tokens) => {
    const taken = [];
    for (let count = 0; count < tokens; count += await countTokens(tokenizer, ` ${taken.at(-1)}`))
      taken.push(words[next++ % words.length]);
    return taken.join(" ");
  };
}
