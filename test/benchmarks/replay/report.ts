import { pythonJson } from "../../../extension/chat/dialects/text.ts";
import { toolCalls } from "../../tools/puppet.ts";
import { anchoredCalls, replaceCalls } from "./calls.ts";
import type { Commit } from "./commits.ts";
import type { Measures, Timed } from "./scenario.ts";

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
const ratio = (theirs: number, ours: number) => `${(theirs / ours).toFixed(2)}x`;

export async function reportTokens(
  commits: Commit[],
  countTokens: (text: string) => Promise<number>,
): Promise<void> {
  const formats = {
    "replace (old/new)": replaceCalls,
    crc: (commit) => anchoredCalls(commit, "crc"),
    tag: (commit) => anchoredCalls(commit, "tag"),
  };
  const asJson = (calls) =>
    calls
      .map(([name, values]) => `<tool_call>\n${pythonJson({ name, arguments: values })}\n</tool_call>`)
      .join("\n");
  const total = async (spell) => sum(await Promise.all(commits.map((commit) => countTokens(spell(commit)))));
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
        "in passes (s)": Number((sum(passes.map((pass) => pass.ms)) / 1000).toFixed(2)),
        "wall (s)": Number((ms(side) / 1000).toFixed(2)),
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
