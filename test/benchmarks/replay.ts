// Replays real commits as whole tasks, through the built product and through pi on llama-server, side by side.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { findDrafter } from "../../extension/worker/drafter-file.ts";
import { readModelHeader } from "../../extension/worker/library.ts";
import { builtKernels, openModel } from "../tools/engine.ts";
import { llamaServer } from "../tools/llama-programs.ts";
import * as models from "../tools/models.ts";
import { commitsOf, movesOf } from "./replay/commits.ts";
import { reportModelled, reportMoves, reportTokens } from "./replay/counted.ts";
import { speculations } from "./replay/peer.ts";
import { chooseSpeculation, timeLongSession, timeProse, timeTasks } from "./replay/timed.ts";
import { openProse } from "./replay/words.ts";

const USAGE = `npm run bench -- REPOSITORY... [options]

Measures. Those that are named run; by default, --tasks 1 --counted 60.
  --tasks N              time N commits of each repository as whole tasks
  --prose TOKENS         time the generation of prose, with and without the model's drafter
  --long-session TOKENS  time the first reply after a restart, in a session of up to 25,000 tokens
  --counted N            count the tokens for the edits of N commits of each repository
  --moves N              the same for commits that move code, with and without @copy
  --modelled N           model the gain from copied drafts on other devices

For the timed measures:
  --model NAME|FILE      v4 (the default), qwen, v4-tiny, qwen-tiny, or a GGUF file
  --no-drafter           leave out the drafter of a named model
  --acceptance P1,P2...  the chance that a drafter's first, second and later tokens are right (published rates)
  --reasoning TOKENS     of a task (600); 0 switches thinking off
  --max-lines N          the most changed lines in a task (30)
  --peer FILE            the pi program of @earendil-works/pi-coding-agent; without it, only our side runs
  --server FILE          another build of llama-server, which must link a shared libllama of the same interface
  --server-flags TEXT    further flags for it
  --speculation NAME     the peer's; by default, the fastest on a miniature task
  --no-slot-file         do not save and restore the peer's session around a restart
  --apart                one side after another, where two copies of the model do not fit`;

const MODELS = {
  v4: { drafting: models.sliceModelWithDrafter, plain: models.sliceModel },
  qwen: { drafting: models.mtpSliceModel, plain: () => models.mtpSliceModel({ hasMtp: false }) },
  "v4-tiny": { drafting: models.tinyModelWithDrafter, plain: models.tinyModel },
  "qwen-tiny": { drafting: models.mtpModel, plain: models.hybridModel },
};

/** Each rate is conditional on the tokens before it being right. docs/performance.md names the sources. */
const PUBLISHED_ACCEPTANCE = { "draft-dspark": "0.71,0.62,0.7,0.55,0.7", "draft-mtp": "0.88,0.82" };

const MEASURES = ["tasks", "prose", "long-session", "counted", "moves", "modelled"];
const TEXT_OPTIONS = [...MEASURES, "acceptance", "peer", "server", "speculation"];
const { values, positionals: repositories } = parseArgs({
  allowPositionals: true,
  options: {
    ...Object.fromEntries(TEXT_OPTIONS.map((name) => [name, { type: "string" }])),
    model: { type: "string", default: "v4" },
    reasoning: { type: "string", default: "600" },
    "max-lines": { type: "string", default: "30" },
    "server-flags": { type: "string", default: "" },
    "no-drafter": { type: "boolean" },
    "no-slot-file": { type: "boolean" },
    apart: { type: "boolean" },
  },
});
if (!MEASURES.some((name) => values[name])) Object.assign(values, { tasks: "1", counted: "60" });
const [tasks, prose, longSession, counted, moves, modelled] = MEASURES.map((name) =>
  Number(values[name] ?? 0),
);
if (repositories.length === 0 && tasks + counted + moves + modelled > 0) exitWith(USAGE);

function exitWith(message: string): never {
  console.error(message);
  process.exit(2);
}

const newest = (count: number, mostLines: number) =>
  repositories.flatMap((repository) => commitsOf(repository, mostLines, count));

async function runTimedMeasures() {
  const { library, threads, gpus } = await builtKernels();
  const named = MODELS[values.model];
  if (values["no-drafter"] && !named?.plain) exitWith("That model does not come without its drafter.");
  const model = named ? await named[values["no-drafter"] ? "plain" : "drafting"]() : resolve(values.model);
  const header = await readModelHeader(library, model);
  const file = await findDrafter(library, model, header);
  const drafter = file && (file === model ? { type: "draft-mtp" } : { type: "draft-dspark", file });
  // Every V4 has the tiny one's vocabulary.
  const tokenizer = await openModel(
    header.architecture === "deepseek4" ? await models.tinyModel() : model,
    256,
  );
  const reasoningTokens = Number(values.reasoning);
  const setup = { model, drafter, tokenizer, thinks: reasoningTokens > 0, contextSize: 32_768, threads };
  if (values.speculation && !speculations(setup)[values.speculation])
    exitWith(`The speculations for this model are ${Object.keys(speculations(setup)).join(", ")}.`);
  const peer = values.peer && {
    pi: resolve(values.peer),
    server: values.server ? resolve(values.server) : await llamaServer("benchmarks"),
    serverFlags: values["server-flags"].split(" ").filter(Boolean),
    usesSlotFile: !values["no-slot-file"],
  };
  const bench = { setup, peer, prose: await openProse(tokenizer) };

  console.log(`\n${model} on ${gpus[0]?.name ?? "the CPU"}, with ${threads} threads.`);
  console.log("A puppet dictates the model's words. This measures the machinery, not a model's accuracy.");
  if (drafter) {
    // Both sides' engines inherit it.
    process.env.PUPPET_ACCEPTANCE = values.acceptance ?? PUBLISHED_ACCEPTANCE[drafter.type];
    console.log(`It also dictates how often the drafter is right: ${process.env.PUPPET_ACCEPTANCE}.`);
  }
  if (tasks > 0) {
    const commits = newest(tasks, Number(values["max-lines"]));
    // With prose of its own, the choice does not change the words of the tasks.
    const trial = { ...bench, prose: await openProse(tokenizer) };
    const speculation =
      values.speculation ?? (peer && (await chooseSpeculation(commits[0], trial, reasoningTokens)));
    await timeTasks(commits, bench, { reasoningTokens, speculation, isApart: values.apart });
  }
  if (prose > 0)
    await timeProse(
      { ...bench, setup: { ...setup, thinks: true } },
      prose,
      drafter ? await named?.plain?.() : model,
    );
  if (longSession > 0) await timeLongSession(bench, longSession, values.speculation ?? "none");
}

if (counted + moves + modelled > 0) {
  const v4 = await openModel(await models.tinyModel(), 256);
  if (counted > 0) await reportTokens(newest(counted, 150), v4);
  if (moves > 0)
    await reportMoves(
      repositories.flatMap((repository) => movesOf(repository, moves)),
      v4,
    );
  if (modelled > 0) await reportModelled(newest(modelled, 150), v4);
}
if (tasks + prose + longSession > 0) await runTimedMeasures();
