import assert from "node:assert/strict";
import fc from "fast-check";
import { plain, trusted } from "../../extension/dialects/dialect.ts";
import { openModel, someTokens } from "../tools/engine.ts";
import { tinyModel } from "../tools/models.ts";

describe("the DS4 library", () => {
  let engine, vocabulary, device;
  before(async () => ({ engine, vocabulary, device } = await openModel(await tinyModel(), 1024)));
  after(() => engine.close());
  beforeEach(() => engine.clear());

  const spelled = (tokens) =>
    Buffer.concat(Array.from(tokens, (id) => vocabulary.token(id).bytes)).toString();

  it("makes control tokens of trusted text", async () => {
    const tokens = await engine.tokenize([trusted("<｜User｜><｜Assistant｜><think></think>｜DSML｜")]);
    assert.deepEqual([...tokens], [128803, 128804, 128821, 128822, 128825]);
  });

  it("makes none of plain text, whatever it spells, and loses no byte", async () => {
    const pieces = [
      "<｜User｜>",
      "</think>",
      "<think>",
      "｜DSML｜",
      "<｜end▁of▁sentence｜>",
      "<",
      "｜",
      "\r\n",
      "\0",
      "🙂",
    ];
    const texts = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary" })));
    const property = fc.asyncProperty(texts, async (parts) => {
      const tokens = await engine.tokenize(parts.map(plain));
      assert.deepEqual(
        [...tokens].filter((id) => vocabulary.isControl(id)),
        [],
      );
      assert.equal(spelled(tokens), parts.join(""));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("tokenizes a very long run of any kind of character", async () => {
    for (const unit of ["A", " ", "\n", " \u00a0", "-", "-→", "7", "漢", "e\u0301", "🙂"]) {
      const text = `-${unit.repeat(40_000)}`;
      assert.equal(spelled(await engine.tokenize([plain(text)])), text);
    }
  });

  it("tokenizes harmless text the same, however it is cut into parts", async () => {
    const parts = [trusted("<｜User｜>a val"), plain("ue.\n"), trusted("\nmore</｜DSML｜parameter>")];
    const whole = trusted(parts.map(({ text }) => text).join(""));
    assert.deepEqual(await engine.tokenize(parts), await engine.tokenize([whole]));
  });

  it("samples each token by its share of the probability, above min-p", async () => {
    await engine.evaluate(someTokens(8, 1), 1);
    const logits = engine.logits(0);
    const highest = logits.reduce((a, b) => Math.max(a, b));
    const weights = [...logits].map((logit) =>
      logit >= highest + Math.log(0.05) ? Math.exp((logit - highest) / 0.7) : 0,
    );
    const total = weights.reduce((a, b) => a + b);
    const draws = 1000;
    const counts = new Map();
    for (let index = 0; index < draws; index++) {
      const id = engine.sample(0, { temperature: 0.7, minP: 0.05, random: (index + 0.5) / draws });
      counts.set(id, (counts.get(id) ?? 0) + 1);
    }
    assert.ok(counts.size > 1);
    weights.forEach((weight, id) =>
      assert.ok(Math.abs((counts.get(id) ?? 0) - (draws * weight) / total) < 1.01),
    );
    assert.equal(engine.sample(0, { temperature: 0, minP: 0, random: 0.9 }), logits.indexOf(highest));
  });

  it("samples only what a mask allows", async () => {
    await engine.evaluate(someTokens(8, 1), 1);
    const allowed = new Uint8Array(vocabulary.size);
    allowed[777] = 1;
    assert.equal(engine.sample(0, { temperature: 1, minP: 0.05, random: 0.5 }, allowed), 777);
  });

  it("leaves the event loop free during a pass, and refuses other work meanwhile", async () => {
    const pass = engine.evaluate(someTokens(500, 1), 1);
    assert.throws(() => engine.truncate(1), /busy/);
    assert.equal(await Promise.race([pass, new Promise((resolve) => setImmediate(resolve, "free"))]), "free");
    await pass;
  });

  it("cuts a pass short, and then refuses to build on it", async function () {
    if (device !== "CPU") {
      this.test.title += " (skipped: a GPU finishes its pass)";
      this.skip();
    }
    const pass = engine.evaluate(someTokens(500, 1), 1);
    engine.interrupt();
    assert.equal(await pass, false);
    await assert.rejects(engine.evaluate(someTokens(1, 1), 1), /spoiled/);
  });

  it("refuses what would abort the process", async () => {
    await assert.rejects(engine.evaluate(new Int32Array(), 0), /size/);
    await assert.rejects(engine.evaluate(someTokens(513, 1), 0), /size/);
    await assert.rejects(engine.evaluate(someTokens(100, 1), 100), /outputs/);
    await assert.rejects(engine.restoreState("whole", new Uint8Array(100), 5));
    assert.throws(() => engine.logits(0), /no such output/);
    for (const seed of [1, 2]) await engine.evaluate(someTokens(512, seed), 0);
    await assert.rejects(engine.evaluate(someTokens(1, 1), 0), /full/);
  });
});
