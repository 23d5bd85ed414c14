import { pythonJson } from "../../../extension/dialects/dialect.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { toolCalls } from "../../tools/puppet.ts";
import { median, msIn, round, sum } from "../measuring.ts";
import { anchoredCalls, replaceCalls } from "./calls.ts";
import type { Commit } from "./commits.ts";
import { DEVICES, rehearsalOf, rehearse } from "./modelled.ts";
import type { Results } from "./race.ts";
import { countTokens, type Measures } from "./scenario.ts";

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
  for (const [name, device] of Object.entries(DEVICES)) {
    const { passes, cost } = await rehearse(rehearsals, model, device);
    table[name] = {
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

export function reportOpen(results: Results): void {
  reportTimes("Generating the edits", "generating", results);
  reportTimes("Send to edit, with the code open", "whole", results);
  const [ours] = Object.values(results);
  const seconds = sum(ours.map(({ aheadMs }) => aheadMs)) / 1000 / ours.length;
  console.log(`Reading the open code while the request was typed took ${round(seconds)} s a commit.`);
}

export function reportCold(results: Results): void {
  reportTimes("Send to edit, cold", "whole", results);
}

/** The first side is ours. */
function reportTimes(title: string, part: "whole" | "generating", results: Results): void {
  const [ours] = Object.values(results);
  const ms = (side: Measures[]) => sum(side.map((each) => each[part].ms));
  const rows = Object.entries(results).map(([name, side]) => {
    const passes = side.flatMap((each) => each[part].passes);
    const ratios = side.map((each, index) => round(each[part].ms / ours[index][part].ms));
    const row = {
      ...(part === "generating" && { generated: sum(side.map(({ tokens }) => tokens)) }),
      evaluated: sum(passes.map(({ tokens }) => tokens)),
      passes: passes.length,
      "in passes (s)": round(msIn(passes) / 1000),
      "wall (s)": round(ms(side) / 1000),
      ...(side !== ours && {
        "ours is faster by": ratio(ms(side), ms(ours)),
        "commits: least, median, most": `${Math.min(...ratios)}, ${median(ratios)}, ${Math.max(...ratios)}`,
      }),
    };
    return [name, row];
  });
  console.log(`\n${title}, ${ours.length} commits`);
  console.table(Object.fromEntries(rows));
}
