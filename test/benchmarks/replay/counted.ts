// The measures that count tokens, and time nothing.
import { pythonJson } from "../../../extension/dialects/dialect.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { median, ratio, round, sum } from "../measuring.ts";
import { anchoredCalls, batchedCalls, type Call, replaceCalls } from "./calls.ts";
import { type Commit, movedShare } from "./commits.ts";
import { assertReproduces } from "./dry-run.ts";
import { DEVICES, rehearsalOf, rehearse } from "./modelled.ts";
import { countTokens, spell } from "./words.ts";

const tagCalls = (commit: Commit) => anchoredCalls(commit, "tag");
const copyCalls = (commit: Commit) => anchoredCalls(commit, "tag", true);
const asJson = (calls: Call[]) =>
  calls
    .map(([name, values]) => `<tool_call>\n${pythonJson({ name, arguments: values })}\n</tool_call>`)
    .join("\n");

/** The tokens of each commit's calls. */
function tokensFor(
  commits: Commit[],
  model: LoadedModel,
  callsOf: (commit: Commit) => Call[],
  write?: typeof asJson,
) {
  write ??= (calls) => spell(model, { reasoning: "", calls }, false);
  return Promise.all(commits.map((commit) => countTokens(model, write(callsOf(commit)))));
}

/** The first format is the baseline. */
async function compareFormats(
  commits: Commit[],
  model: LoadedModel,
  formats: Record<string, (commit) => Call[]>,
) {
  const table = {};
  let baseline;
  for (const [name, callsOf] of Object.entries(formats)) {
    const counts = await tokensFor(commits, model, callsOf);
    baseline ??= counts;
    table[name] = {
      DSML: sum(counts),
      JSON: sum(await tokensFor(commits, model, callsOf, asJson)),
      "fewer, as DSML": ratio(sum(baseline), sum(counts)),
      "in the median commit": `${round(median(counts.map((count, index) => baseline[index] / count)))}x`,
    };
  }
  console.table(table);
}

export async function reportTokens(commits: Commit[], model: LoadedModel): Promise<void> {
  console.log(`\nTokens generated for the edits of ${commits.length} commits`);
  await compareFormats(commits, model, {
    "old/new, a call for each file": batchedCalls,
    "old/new, a call for each hunk": replaceCalls,
    crc: (commit) => anchoredCalls(commit, "crc"),
    tag: tagCalls,
  });
}

export async function reportMoves(moves: Commit[], model: LoadedModel): Promise<void> {
  for (const commit of moves) {
    await assertReproduces(commit, copyCalls(commit)).catch(({ message }) =>
      console.log(`${commit.id.slice(0, 7)} is counted, but its calls fail: ${message.split("\n", 1)}`),
    );
  }
  for (const share of [0.5, 0.8]) {
    const commits = moves.filter((commit) => movedShare(commit) > share);
    if (commits.length === 0) continue;
    console.log(
      `\nTokens for ${commits.length} commits in which over ${share * 100}% of the added lines are moved`,
    );
    await compareFormats(commits, model, {
      "old/new, a call for each file": batchedCalls,
      tag: tagCalls,
      "tag with @copy": copyCalls,
    });
  }
}

/** Against a peer that needs a plain pass for each token, as llama-server does at its defaults. */
export async function reportModelled(commits: Commit[], model: LoadedModel): Promise<void> {
  const rehearsals = await Promise.all(commits.map((commit) => rehearsalOf(commit, model)));
  const tokens = sum(rehearsals.map(({ reply }) => reply.length - 1));
  const theirs = sum(await tokensFor(commits, model, batchedCalls));
  const table = {};
  for (const [name, device] of Object.entries(DEVICES)) {
    const { passes, cost } = await rehearse(rehearsals, model, device);
    table[name] = {
      passes,
      "gain from drafts": ratio(tokens, cost),
      "faster than old/new": ratio(theirs, cost),
    };
  }
  console.log(
    "\nMODELLED, not timed: generating edits with copied drafts, by what a further token adds to a pass",
  );
  console.table(table);
}
