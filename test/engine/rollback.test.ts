import assert from "node:assert/strict";
import { KvSequence } from "../../extension/worker/kv-sequence.ts";
import { openModel, openWithLongDrafts, someTokens } from "../tools/engine.ts";
import { hybridModel, plainModel, tinyModel } from "../tools/models.ts";
import { largestDifference, logitsAfter, ROLLBACKS } from "../tools/rollbacks.ts";

const MODELS = [
  ["DeepSeek V4", tinyModel, openModel],
  ["DeepSeek V4, with long drafts", tinyModel, openWithLongDrafts],
  ["a hybrid", hybridModel, openModel],
  ["a hybrid, with long drafts", hybridModel, openWithLongDrafts],
  ["a plain transformer", plainModel, openModel],
];

for (const [name, path, open] of MODELS) {
  describe(`rolling back on ${name}`, () => {
    let model;
    before(async () => (model = await open(await path())));
    after(() => model.engine.close());

    // Several kinds are compared with the same unbroken run, which is evaluated once.
    const expected = new Map();
    for (const [kind, [rolledBack, unbroken]] of Object.entries(ROLLBACKS)) {
      it(`leaves exactly the same logits after ${kind}`, async () => {
        if (!expected.has(unbroken)) expected.set(unbroken, await logitsAfter(model, unbroken));
        assert.equal(largestDifference(await logitsAfter(model, rolledBack), expected.get(unbroken)), 0);
      });
    }

    it("would notice one token that was not taken back", async () => {
      const keep = (seed) => (sequence) => sequence.evaluate(someTokens(1, seed), 1);
      assert.ok(largestDifference(await logitsAfter(model, keep(1)), await logitsAfter(model, keep(2))) > 0);
    });

    it("truncates only where that is exact", async () => {
      const { engine, rollbackLimit } = model;
      const canDrop = async (passes, ...counts) => {
        await engine.clear();
        let length = 0;
        for (const size of passes) await engine.evaluate(someTokens(size, (length += size)), 1);
        return counts.every((count) => engine.truncate((length -= count)));
      };
      const anywhere = name === "a plain transformer";
      assert.equal(await canDrop([40, rollbackLimit + 1], rollbackLimit), true);
      assert.equal(await canDrop([40, rollbackLimit + 2], 1), anywhere, "from a long pass");
      assert.equal(await canDrop([40, 2], 2), anywhere, "a whole pass");
      assert.equal(await canDrop([40, 1, 1], 2), anywhere, "across passes");
      assert.equal(await canDrop([40, 3], 1, 1), anywhere, "twice");
    });
  });
}

describe("a state that was saved with long drafts", () => {
  for (const [name, path] of Object.entries({ "DeepSeek V4": tinyModel, "a hybrid": hybridModel })) {
    it(`goes on exactly the same with short ones, on ${name}`, async () => {
      const models = [await openWithLongDrafts(await path()), await openModel(await path())];
      const source = new KvSequence(models[0].engine, models[0].batchSize);
      await source.evaluate(someTokens(200, 1), 0);
      await source.checkpoint(true);
      await source.evaluate(someTokens(8, 2), 8);
      source.dropLast(6);
      const saved = await source.export();

      async function logitsFrom({ engine, batchSize }, length) {
        const sequence = new KvSequence(engine, batchSize);
        await sequence.import(saved);
        await sequence.rewindFor(Int32Array.of(...saved.tokens.subarray(0, length), 0));
        assert.equal(sequence.length, length);
        await sequence.evaluate(someTokens(20, 3), 1);
        return engine.logits(0);
      }
      for (const length of [202, 200])
        assert.equal(
          largestDifference(await logitsFrom(models[0], length), await logitsFrom(models[1], length)),
          0,
        );
      for (const { engine } of models) await engine.close();
    });
  }
});
