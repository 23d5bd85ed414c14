// The engine at its shipped settings: against llama-bench, what a pass costs, and our own work per token.
//
//   npm run bench:engine -- [PART...] [--model slice|sparse|dense|tiny] [--peer LLAMA_BENCH] [--rounds N]
//
// A part is one of `WORKLOADS`, which all run by default, or one of `PARTS` below.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { plain } from "../../extension/dialects/dialect.ts";
import { ROOT } from "../../scripts/lib/project.ts";
import { builtKernels, openModel, someTokens } from "../tools/engine.ts";
import {
  denseSliceModel,
  fullVocabularyModel,
  sliceModel,
  sparseSliceModel,
  tinyModel,
} from "../tools/models.ts";
import { largestDifference, logitsAfter, ROLLBACKS } from "../tools/rollbacks.ts";
import { Terminal } from "../tools/terminal.ts";
import { compare } from "./engine/comparison.ts";
import { ask } from "./engine/contenders.ts";
import { WORKLOADS } from "./engine/workloads.ts";
import { decodingPasses, median, msIn, round, timed } from "./measuring.ts";

const MODELS = { slice: sliceModel, sparse: sparseSliceModel, dense: denseSliceModel, tiny: tinyModel };
const PARTS = { passes, overhead, exactness };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: "string", default: "slice" },
    peer: { type: "string" },
    rounds: { type: "string" },
  },
});
const names = positionals.length > 0 ? positionals : Object.keys(WORKLOADS);
for (const name of names) requireOneOf({ ...WORKLOADS, ...PARTS }, name);
requireOneOf(MODELS, values.model);
const chosenModel = MODELS[values.model];

function requireOneOf(choices: object, name: string): void {
  if (!(name in choices)) throw new Error(`"${name}" is none of ${Object.keys(choices).join(", ")}.`);
}

async function passes() {
  const { engine, rollbackLimit, batchSize } = await openModel(await chosenModel(), 16_384);
  await engine.evaluate(someTokens(256, 1), 0);
  const costs = {};
  const drafted = Array.from({ length: rollbackLimit + 1 }, (_, length) => 1 + length);
  for (const size of [...drafted, 64, batchSize]) {
    const times = [];
    for (let seed = 0; seed < (size > 32 ? 3 : 9); seed++) {
      times.push(
        await timed(() =>
          engine.evaluate(someTokens(size, size * 10 + seed), size <= rollbackLimit + 1 ? size : 1),
        ),
      );
    }
    costs[size] = {
      ms: round(median(times)),
      "times one token": round(median(times) / (costs[1]?.ms ?? median(times))),
    };
  }
  console.table(costs);
  await engine.close();
}

/** The test suite's rollbacks, at the real model's width. */
async function exactness() {
  const model = await openModel(await chosenModel());
  for (const [kind, [rolledBack, unbroken]] of Object.entries(ROLLBACKS)) {
    console.log(
      `${largestDifference(await logitsAfter(model, rolledBack), await logitsAfter(model, unbroken))}\tlargest difference in logits after ${kind}`,
    );
  }
  await model.engine.close();
}

/** All of a reply's time that is not spent in a pass, the puppet's own logging included. */
async function overhead() {
  const source = ["worker/decode.ts", "worker/kv-sequence.ts", "agent/compaction.ts"].map((path) =>
    readFileSync(join(ROOT, "extension", path), "utf8"),
  );
  const lines = source.join("").split("\n");
  const listing = Array.from(
    { length: 7000 },
    (_, index) => `${index + 1}:ab ${lines[(index * 7) % lines.length]}`,
  ).join("\n");
  // Our work depends on the vocabulary, which has V4's size here. A CPU would take an hour to read this on the slice.
  const path = await fullVocabularyModel();
  const call = JSON.stringify({ name: "write", arguments: { content: source[0] } });
  const terminal = await Terminal.open();
  terminal.script(`${readFileSync(join(ROOT, "LICENSE"), "utf8")}<tool_call>\n${call}\n</tool_call>`);
  const tools = [
    {
      name: "write",
      description: "",
      parameters: { type: "object", properties: { content: { type: "string" } } },
    },
  ];
  const { read, written, writingMs } = await ask(terminal, path, 131_072, {
    tools,
    messages: [{ role: "user", text: "Go.", attachment: listing }],
  });
  const inPasses = msIn(decodingPasses(terminal.passes()));
  console.log(
    `${round((writingMs - inPasses) / written, 3)} ms of our own work for each of ${written} tokens, after ${read} of context`,
  );
  await terminal.close();

  const { engine } = await openModel(await tinyModel(), 256);
  for (const megabytes of [1, 10]) {
    const text = listing.repeat(40).slice(0, megabytes * 1e6);
    console.log(
      `${round(await timed(() => engine.tokenize([plain(text)])), 0)} ms to tokenize ${megabytes} MB`,
    );
  }
}

const { threads, gpus } = await builtKernels();
console.log(`Random weights (${values.model}), on ${gpus[0]?.name ?? "the CPU"} with ${threads} threads`);
const workloads = names.filter((name) => name in WORKLOADS);
if (workloads.length > 0) {
  const rounds = Number(values.rounds) || undefined;
  await compare(workloads, { model: await chosenModel(), threads, peer: values.peer, rounds });
}
for (const name of names) await PARTS[name]?.();
