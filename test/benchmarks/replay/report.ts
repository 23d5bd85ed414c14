import { pythonJson } from "../../../extension/chat/dialects/text.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { toolCalls } from "../../tools/puppet.ts";
import { median, round, sum } from "../measuring.ts";
import { anchoredCalls, replaceCalls } from "./calls.ts";
import type { Commit } from "./commits.ts";
import { rehearsalOf, rehearse } from "./modelled.ts";
import type { Measures, Timed } from "./scenario.ts";
import { countTokens } from "./scenario.ts";

const ratio = (theirs: number, ours: number) => `${(theirs / ours).toFixed(2)}x`;

export async function reportTokens(commits: Commit[], model: LoadedModel): Promise<void> {
  const formats = {
    "replace (old/new)": replaceCalls,
    crc: (commit) => anchoredCalls(commit, "crc"),
    tag: (commit) => anchoredCalls(commit, "tag"),
  };
  const asJson = (calls) =>
    calls
      .map(([name, values]) => `<tool_call>\n${pythonJson({ name, arguments: values })}\n</tool_call>`)
      .join("\n");
  const total = (spell) => tokensFor(commits, model, spell);
  const baseline = await total((commit) => toolCalls(...replaceCalls(commit)));
  const table = {};
  for (const [mode, callsOf] of Object.entries(formats)) {
    const DSML = await total((commit) => toolCalls(...callsOf(commit)));
    table[mode] = {
      DSML,
      JSON: await total((commit) => asJson(callsOf(commit))),
      "fewer than old/new": ratio(baseline, DSML),
    };
  }
  console.log(`\nTokens generated for the edits of ${commits.length} commits`);
  console.table(table);
  const gains = await Promise.all(
    commits.map(async (commit) => {
      const count = (calls) => countTokens(model, toolCalls(...calls));
      return (await count(replaceCalls(commit))) / (await count(anchoredCalls(commit, "tag")));
    }),
  );
  console.log(`In the median commit, tags take ${round(median(gains))}x fewer.`);
}

/** Against a peer that needs a plain pass for each token, as llama-server does at its defaults. */
export async function reportModelled(commits: Commit[], model: LoadedModel): Promise<void> {
  const rehearsals = await Promise.all(commits.map((commit) => rehearsalOf(commit, model)));
  const tokens = sum(rehearsals.map(({ reply }) => reply.length - 1));
  const theirs = await tokensFor(commits, model, (commit) => toolCalls(...replaceCalls(commit)));
  const table = {};
  for (const share of [0.1, 0.25, 0.45, 0.6]) {
    const { passes, cost } = await rehearse(rehearsals, model, (size) => 1 + share * (size - 1));
    table[share] = {
      passes,
      "gain from drafts": ratio(tokens, cost),
      "faster than old/new": ratio(theirs, cost),
    };
  }
  console.log("\nMODELLED, not timed: generating those edits, by what a further token adds to a pass");
  console.table(table);
}

async function tokensFor(commits: Commit[], model: LoadedModel, spell: (commit: Commit) => string) {
  return sum(await Promise.all(commits.map((commit) => countTokens(model, spell(commit)))));
}

/** The first side is ours. */
export function reportTimes(sides: Record<string, Measures[]>): void {
  const [ours] = Object.values(sides);
  const TITLES = {
    generating: "Generating the edits",
    open: "Send to edit, with the code open",
    cold: "Send to edit, cold",
  };
  for (const [measure, title] of Object.entries(TITLES)) {
    const ms = (side: Measures[]) => sum(side.map((each) => (each[measure] as Timed).ms));
    const rows = Object.entries(sides).map(([name, side]) => {
      const passes = side.flatMap((each) => (each[measure] as Timed).passes);
      const row = {
        ...(measure === "generating" && { generated: sum(side.map(({ tokens }) => tokens)) }),
        evaluated: sum(passes.map(({ tokens }) => tokens)),
        passes: passes.length,
        "in passes (s)": round(sum(passes.map((pass) => pass.ms)) / 1000),
        "wall (s)": round(ms(side) / 1000),
        "ours is faster by": side === ours ? "" : ratio(ms(side), ms(ours)),
      };
      return [name, row];
    });
    console.log(`\n${title}`);
    console.table(Object.fromEntries(rows));
  }
  console.log(
    `Reading the open code while the request was typed took ${(sum(ours.map(({ aheadMs }) => aheadMs)) / 1000).toFixed(2)} s in all.`,
  );
}
