// Says where the tokens and the time of some turns went, from the puppet's log of passes.
import { tokenCount } from "../../tools/terminal.ts";
import { msIn, round, sum } from "../measuring.ts";
import type { Setup, TimedReply, TimedTurn } from "./side.ts";
import { countTokens, spell } from "./words.ts";

const PARTS = [
  "prefill of the prompt",
  "prefill of reads",
  "prefill of other results",
  "decode of reasoning",
  "decode of edits",
  "decode of other calls",
  "decode of the answer",
] as const;
const DECODED = {
  reads: "decode of other calls",
  "other calls": "decode of other calls",
  edits: "decode of edits",
  answer: "decode of the answer",
} as const;

/** Counts the tokens of a reply's reasoning, with the tag that closes it, and of the rest, with the end of the turn. */
export async function generatedTokens(reply: TimedReply, { tokenizer, thinks }: Setup) {
  const reasoning = await countTokens(tokenizer, spell(tokenizer, { reasoning: reply.reasoning }, thinks));
  return { reasoning, rest: (await countTokens(tokenizer, spell(tokenizer, reply, thinks))) + 1 - reasoning };
}

/** A prefill's tokens are those evaluated, so they include any that were read again. A decode's are those generated. */
async function breakDown(turns: TimedTurn[], setup: Setup) {
  const parts = Object.fromEntries(PARTS.map((name) => [name, { tokens: 0, passes: [] }]));
  const add = (name: (typeof PARTS)[number], passes, tokens = tokenCount(passes)) => {
    parts[name].tokens += tokens;
    parts[name].passes.push(...passes);
  };
  for (const { replies } of turns) {
    for (const [index, reply] of replies.entries()) {
      const results =
        replies[index - 1]?.purpose === "reads" ? "prefill of reads" : "prefill of other results";
      add(index === 0 ? "prefill of the prompt" : results, reply.prefill);
      const { reasoning, rest } = await generatedTokens(reply, setup);
      const { position, tokens } = reply.prefill.at(-1);
      const isReasoning = (pass) => pass.position < position + tokens + reasoning - 1;
      add("decode of reasoning", reply.decode.filter(isReasoning), reasoning);
      add(
        DECODED[reply.purpose],
        reply.decode.filter((pass) => !isReasoning(pass)),
        rest,
      );
    }
  }
  return parts;
}

export async function reportBreakdown(title: string, sides: Record<string, TimedTurn[]>, setup: Setup) {
  const table = {};
  for (const [side, turns] of Object.entries(sides)) {
    const set = (row: string, ms: number, counts = {}) =>
      Object.assign((table[row] ??= {}), counts, { [`${side}: s`]: round(ms / 1000, 1) });
    const parts = Object.entries(await breakDown(turns, setup));
    for (const [name, { tokens, passes }] of parts)
      set(name, msIn(passes), {
        [`${side}: tokens`]: tokens,
        [`${side}: passes`]: `${passes.length} of ${round(tokenCount(passes) / passes.length || 0, 1)}`,
      });
    const total = sum(turns.map(({ ms }) => ms));
    set("outside the model's passes", total - sum(parts.map(([, { passes }]) => msIn(passes))));
    set("all", total);
  }
  console.log(
    `\n${title}. Passes are given with their mean size. The drafter's own passes count as outside the model's.`,
  );
  console.table(table);
}
