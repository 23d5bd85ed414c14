import assert from "node:assert/strict";
import { openModel, someTokens } from "../tools/engine.ts";
import { hybridModel, plainModel, tinyModel } from "../tools/models.ts";
import { largestDifference, logitsAfter, ROLLBACKS } from "../tools/rollbacks.ts";

const MODELS = { "DeepSeek V4": tinyModel, "a hybrid": hybridModel, "a plain transformer": plainModel };

for (const [name, path] of Object.entries(MODELS)) {
  describe(`rolling back on ${name}`, () => {
    let model;
    before(async () => (model = await openModel(await path())));
    after(() => model.engine.close());

    for (const [kind, [rolledBack, unbroken]] of Object.entries(ROLLBACKS)) {
      it(`leaves exactly the same logits after ${kind}`, async () => {
        assert.equal(
          largestDifference(await logitsAfter(model, rolledBack), await logitsAfter(model, unbroken)),
          0,
        );
      });
    }

    it("would notice one token that was not taken back", async () => {
      const keep = (seed) => (timeline) => timeline.evaluate(someTokens(1, seed), 1);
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
      assert.equal(await canDrop([40], rollbackLimit), true);
      assert.equal(await canDrop([40], rollbackLimit + 1), anywhere, "past the limit");
      assert.equal(await canDrop([40, 2], 2), anywhere, "a whole pass");
      assert.equal(await canDrop([40, 1, 1], 2), anywhere, "across passes");
      assert.equal(await canDrop([40], 1, 1), anywhere, "twice");
    });
  });
}
