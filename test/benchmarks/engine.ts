// The engine at its shipped settings: against llama-bench, what a pass costs, and our own work per token.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { installationAt } from "../../extension/base/paths.ts";
import { plain } from "../../extension/dialects/dialect.ts";
import { LocalModel } from "../../extension/models/local-model.ts";
import { DIST, ROOT } from "../../scripts/lib/project.ts";
import { run } from "../../scripts/lib/run.ts";
import { builtKernels, openModel, someTokens } from "../tools/engine.ts";
import { llamaBench } from "../tools/llama-programs.ts";
import { fullVocabularyModel, sliceModel, tinyModel } from "../tools/models.ts";
import { largestDifference, logitsAfter, ROLLBACKS } from "../tools/rollbacks.ts";
import { Terminal } from "../tools/terminal.ts";
import { decodingPasses, median, msIn, round, timed } from "./measuring.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    decode: { type: "string", default: "128" },
    prefill: { type: "string", default: "512" },
  },
});
const { threads, gpus } = await builtKernels();

/** Asks the terminal's worker as a window does. Resolves with the time to read, and to write. */
async function ask(terminal: Terminal, path: string, contextSize: number, request: object) {
  Object.assign(process.env, terminal.env);
  const model = new LocalModel({
    home: terminal.home,
    installation: installationAt(DIST),
    settings: () => ({ path, contextSize }),
  });
  const prefills = [];
  const reply = await model.reply(
    { session: "", system: "", tools: [], thinking: "off", headroom: 0, ...request },
    (event) => event.type === "prefill" && prefills.push({ ...event, at: performance.now() }),
    new AbortController().signal,
  );
  const [first, last] = [prefills[0], prefills.at(-1)];
  const writingMs = performance.now() - last.at;
  model.dispose();
  return {
    read: last.total,
    readingMs: last.at - first.at,
    written: reply.sampled.tokens.length - 3,
    writingMs,
  };
}

/** Through the real worker, with drafts on and no puppet: random weights write what nothing can predict. */
async function speed() {
  const [path, bench] = [await sliceModel(), await llamaBench()];
  const { engine, vocabulary } = await openModel(await tinyModel(), 256);
  const words = async (count: number, seed: number) => {
    const tokens = await engine.tokenize([
      plain(
        Array.from(someTokens(count * 8, seed), (id) => vocabulary.text(id))
          .filter((word) => /^ [a-z]+$/.test(word))
          .join(""),
      ),
    ]);
    return Array.from(tokens.subarray(0, count), (id) => vocabulary.text(id)).join("");
  };
  const terminal = await Terminal.open({ unscripted: true });
  const say = (text: string, textLimit: number) =>
    ask(terminal, path, 0, { messages: [{ role: "user", text }], textLimit });
  await say("Warm up.", 8);

  const rounds = [];
  for (let seed = 1; seed <= Number(values.rounds); seed++) {
    // As llama-bench warms up. Besides, a virtual machine is slow while its host takes back that program's memory.
    for (const other of [100, 200]) await say(await words(Number(values.prefill) - 3, other + seed), 1);
    const { read, readingMs } = await say(await words(Number(values.prefill) - 3, seed), 1);
    const before = terminal.passes().length;
    const { writingMs } = await say(`Round ${seed}`, Number(values.decode));
    const passes = decodingPasses(terminal.passes().slice(before));
    // Random weights draw control tokens, which a trained model does not. Each is spelled out in a pass of a dozen.
    const spelling = passes.filter(({ tokens, outputs }) => tokens > outputs);
    const written = passes.length - spelling.length;
    // Both start after our system prompt, which is about this long without tools.
    const line = `-t ${threads} -p ${read} -n ${written} -d 200 -r 1 -o json`.split(" ");
    const [prefill, decode] = JSON.parse(
      await run(bench, ["-m", path, ...line], { env: { ...process.env, LD_PRELOAD: "" } }),
    ).map((test) => test.avg_ts);
    rounds.push({
      prefill: [(1000 * read) / readingMs, prefill],
      decode: [(1000 * written) / (writingMs - msIn(spelling)), decode],
    });
  }
  await terminal.close();
  const row = (kind: string) => {
    const [ours, theirs] = [0, 1].map((side) => median(rounds.map((each) => each[kind][side])));
    const ratios = rounds.map(({ [kind]: [a, b] }) => round(a / b));
    return {
      "DS4 Code": round(ours),
      "llama-bench": round(theirs),
      "median ratio": median(ratios),
      rounds: ratios.join(" "),
    };
  };
  console.table({ "prefill, tokens/s": row("prefill"), "decode, tokens/s": row("decode") });
}

async function passes() {
  const { engine, rollbackLimit, batchSize } = await openModel(await sliceModel(), 16_384);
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
  const model = await openModel(await sliceModel());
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

const PARTS = { speed, passes, overhead, exactness };
console.log(`Random weights, on ${gpus[0]?.name ?? "the CPU"} with ${threads} threads`);
for (const name of positionals.length > 0 ? positionals : ["speed", "passes"]) await PARTS[name]();
