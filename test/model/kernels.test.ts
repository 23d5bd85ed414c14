import assert from "node:assert/strict";
import { join } from "node:path";
import { llamaSource } from "../../scripts/lib/llama.ts";
import { run } from "../../scripts/lib/run.ts";
import { kernelProgram } from "../tools/kernels.ts";
import { Scratch } from "../tools/scratch.ts";
import { trainedModel } from "../tools/trained-model.ts";

/** Smaller models have rows that are not whole blocks of 256, which our kernels leave to ggml. */
const MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

describe("our CPU kernels on a trained model", function () {
  this.timeout(1_800_000);
  let scratch;
  beforeEach(() => (scratch = new Scratch()));
  afterEach(() => scratch.remove());

  for (const format of ["Q8_0", "Q4_K_M"]) {
    it(`keep the perplexity of ${format} within 0.5% of ggml's`, async () => {
      const { program, plugins } = await kernelProgram("perplexity");
      const text = join(await llamaSource(), "CONTRIBUTING.md");
      const copy = format === "Q8_0" ? [] : [scratch.path("copy.gguf")];
      const output = await run(program, [plugins, await trainedModel([MODEL]), text, ...copy]);
      console.log(output);
      const [stock, ...ours] = output
        .trim()
        .split("\n")
        .map((line) => Number(line.split("\t")[1]));
      assert.ok(ours.length > 0 && ours.every((each) => Math.abs(each / stock - 1) < 0.005), output);
    });
  }
});
