// Replays real commits through the built product and through llama-server, side by side.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { builtKernels, openModel } from "../tools/engine.ts";
import { sliceModel, tinyModel } from "../tools/models.ts";
import { sum } from "./measuring.ts";
import { commitsOf } from "./replay/commits.ts";
import { startPeer } from "./replay/peer.ts";
import { startProduct } from "./replay/product.ts";
import { race, raceApart } from "./replay/race.ts";
import { reportCold, reportModelled, reportOpen, reportTokens } from "./replay/report.ts";

const USAGE = `npm run bench -- REPOSITORY... [options]
  --timed N            commits of each repository to replay with the code open (3)
  --cold N             commits of each to replay from the search on (as many as --timed)
  --counted N          commits of each whose tokens are counted (60)
  --max-lines N        the most changed lines in a replayed commit (150)
  --speculation NAME   the peer's n-gram setting; without it, the fastest on the first two commits
  --model FILE         a DeepSeek V4 file (the random slice)
  --apart              one side after another, where three copies of the model do not fit`;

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
    cold: { type: "string" },
    counted: { type: "string", default: "60" },
    "max-lines": { type: "string", default: "150" },
    speculation: { type: "string" },
    model: { type: "string" },
    apart: { type: "boolean" },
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

const { threads, gpus } = await builtKernels();
const tokenizer = await openModel(await tinyModel(), 256);

console.log("A puppet dictates the model's words. This measures the machinery, not a model's accuracy.");
const counted = newest(Number(values.counted), 150);
if (counted.length > 0) {
  await reportTokens(counted, tokenizer);
  await reportModelled(counted, tokenizer);
}

const commits = {
  open: newest(Number(values.timed), Number(values["max-lines"])),
  cold: newest(Number(values.cold ?? values.timed), Number(values["max-lines"])),
};
if (commits.open.length > 0) {
  const model = values.model ? resolve(values.model) : await sliceModel();
  const peer = (name?: string) => () =>
    startPeer(model, threads, name ? ["--spec-type", ...SPECULATIONS[name].split(" ")] : []);
  console.log(`\nReplaying on ${gpus[0]?.name ?? "the CPU"}, with ${threads} threads`);

  const times = {};
  for (const name of values.speculation ? [] : Object.keys(SPECULATIONS)) {
    const results = await race({ [name]: peer(name) }, "open", commits.open.slice(0, 2));
    times[name] = sum(results[name].map(({ generating }) => generating.ms));
  }
  const best = values.speculation ?? Object.keys(times).sort((a, b) => times[a] - times[b])[0];

  const sides = {
    "DS4 Code": () => startProduct(model, tokenizer),
    "llama-server": peer(),
    [`llama-server, ${best}`]: peer(best),
  };
  const replay = values.apart ? raceApart : race;
  reportOpen(await replay(sides, "open", commits.open));
  if (commits.cold.length > 0) reportCold(await replay(sides, "cold", commits.cold));
}
