// Replays real commits through the built product and through llama-server, side by side.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { builtKernels, openModel } from "../tools/engine.ts";
import { sliceModel, tinyModel } from "../tools/models.ts";
import { round, sum } from "./measuring.ts";
import { commitsOf } from "./replay/commits.ts";
import { startPeer } from "./replay/peer.ts";
import { startProduct } from "./replay/product.ts";
import { reportModelled, reportTimes, reportTokens } from "./replay/report.ts";

const USAGE = `npm run bench -- REPOSITORY... [options]
  --timed N            commits of each repository to replay (3)
  --counted N          commits of each whose tokens are counted (60)
  --max-lines N        the most changed lines in a replayed commit (150)
  --speculation NAME   the peer's n-gram setting; without it, the fastest on the first two commits
  --model FILE         a DeepSeek V4 file (the random slice)`;

const simple = (matched: number, drafted: number) =>
  `ngram-simple --spec-ngram-simple-size-n ${matched} --spec-ngram-simple-size-m ${drafted}`;
const SPECULATIONS = {
  "simple-3-4": simple(3, 4),
  "simple-4-12": simple(4, 12),
  "simple-8-16": simple(8, 16),
  "simple-12-48": simple(12, 48),
  "map-k": "ngram-map-k",
  mod: "ngram-mod",
};

const { values, positionals: repositories } = parseArgs({
  allowPositionals: true,
  options: {
    timed: { type: "string", default: "3" },
    counted: { type: "string", default: "60" },
    "max-lines": { type: "string", default: "150" },
    speculation: { type: "string" },
    model: { type: "string" },
  },
});
if (repositories.length === 0 || (values.speculation && !SPECULATIONS[values.speculation])) {
  console.error(`${USAGE}\n\nThe n-gram settings are ${Object.keys(SPECULATIONS).join(", ")}.`);
  process.exit(2);
}

function newest(count: number, mostLines: number) {
  return repositories.flatMap((repository) => {
    const commits = [];
    for (const commit of count > 0 ? commitsOf(repository, mostLines) : [])
      if (commits.push(commit) === count) break;
    return commits;
  });
}

async function using(starting, work) {
  const side = await starting;
  try {
    return await work(side);
  } finally {
    await side.close();
  }
}

async function inTurn(commits, work) {
  const results = [];
  for (const commit of commits) results.push(await work(commit));
  return results;
}

const { threads, gpus } = await builtKernels();
const tokenizer = await openModel(await tinyModel(), 256);

console.log("A puppet dictates the model's words. This measures the machinery, not a model's accuracy.");
const counted = newest(Number(values.counted), 150);
if (counted.length > 0) {
  await reportTokens(counted, tokenizer);
  await reportModelled(counted, tokenizer);
}

const commits = newest(Number(values.timed), Number(values["max-lines"]));
if (commits.length > 0) {
  const model = values.model ? resolve(values.model) : await sliceModel();
  const peer = (name?: string) =>
    startPeer(model, threads, name ? ["--spec-type", ...SPECULATIONS[name].split(" ")] : []);
  console.log(
    `\nReplaying ${commits.map(({ id }) => id.slice(0, 7)).join(" ")} on ${gpus[0]?.name ?? "the CPU"}, with ${threads} threads`,
  );

  const times = {};
  for (const name of values.speculation ? [] : Object.keys(SPECULATIONS)) {
    times[name] = Math.round(
      sum(await using(peer(name), (side) => inTurn(commits.slice(0, 2), side.generate))),
    );
    console.log(`The peer generates the first edits in ${times[name]} ms with ${name}`);
  }
  const best = values.speculation ?? Object.keys(times).sort((a, b) => times[a] - times[b])[0];

  /** Each scenario gets a new process: a peer that remembers its n-grams would know the answers the second time. */
  async function replay(start) {
    const play = (scenario) =>
      using(start(), (side) =>
        inTurn(commits, async (commit) => {
          const measures = await side[scenario](commit);
          console.log(`  ${commit.id.slice(0, 7)}, ${scenario}: ${round(measures[scenario].ms / 1000, 1)} s`);
          return measures;
        }),
      );
    const [cold, open] = [await play("cold"), await play("open")];
    return cold.map((measures, index) => ({ ...measures, ...open[index] }));
  }
  reportTimes({
    "DS4 Code": await replay(() => startProduct(model, tokenizer)),
    "llama-server": await replay(() => peer()),
    [`llama-server, ${best}`]: await replay(() => peer(best)),
  });
}
