import assert from "node:assert/strict";
import fc from "fast-check";
import { LANDMARK_LIMIT, withCheckpoint } from "../../extension/worker/checkpoints.ts";
import { Corpus } from "../../extension/worker/drafts/corpus.ts";
import { linesNamedBy, listingsIn, textOf } from "../../extension/worker/drafts/listings.ts";
import { Odds } from "../../extension/worker/drafts/odds.ts";
import { PassCosts } from "../../extension/worker/drafts/pass-costs.ts";
import { isRepeating } from "../../extension/chat/repetition.ts";

describe("drafts", () => {
  it("copy from the longest match that is allowed", () => {
    const corpus = new Corpus(16);
    for (const text of [
      [1, 2, 3, 10],
      [9, 2, 3, 20],
      [3, 30],
    ])
      corpus.addText(text);
    const after = (history, refused) => corpus.match(history, (token) => token !== refused)?.token;
    assert.deepEqual(
      [after([1, 2, 3]), after([1, 2, 3], 10), after([8, 3]), after([10]), after([7])],
      [10, 20, 30, undefined, undefined],
    );
  });

  it("know the lines that a header names, without their anchors", () => {
    const listings = listingsIn([
      { role: "tool", text: "10:tk a\n11:hm   b\n12:ns c\n[more]" },
      { role: "tool", text: "11:zz other" },
    ]);
    const named = (header) => linesNamedBy(header, listings);
    assert.deepEqual(
      [textOf(named("@11:hm-12:ns")), textOf(named("@10:tk+")), named("@11:qq"), named("@Override")],
      ["  b\nc\n", "a\n", [], undefined],
    );
  });

  it("come to doubt a kind of guess that keeps failing", () => {
    const odds = new Odds();
    const traits = { file: 1, logLength: 2 };
    assert.ok(odds.of(traits) > 0.7);
    for (let count = 0; count < 100; count++) odds.learn(traits, false);
    assert.ok(odds.of(traits) < 0.2);
  });

  /** The time per token on a modelled device, where each guess is right with the same chance. */
  function timePerToken(costOf, chance) {
    const costs = new PassCosts(8);
    const chances = Array.from({ length: 8 }, (_, index) => chance ** (index + 1));
    let [time, tokens] = [0, 0];
    for (let pass = 0; pass < 2000; pass++) {
      const drafted = costs.bestLength(pass % 4 === 0 ? [] : chances);
      const gained = chances.slice(0, drafted).reduce((sum, each) => sum + each, 1);
      costs.record({ size: drafted + 1, ms: 40 * costOf(drafted + 1), gained });
      [time, tokens] = [time + costOf(drafted + 1), tokens + gained];
    }
    return time / tokens;
  }

  it("never lose, whatever passes cost and however good the guesses are", () => {
    const share = fc.double({ min: 0, max: 1.2, noNaN: true });
    const property = fc.property(
      share,
      share,
      fc.double({ min: 0, max: 1, noNaN: true }),
      (second, further, chance) => {
        const costOf = (size) => (size === 1 ? 1 : 1 + second + further * (size - 2));
        assert.ok(timePerToken(costOf, chance) < 1.02);
      },
    );
    fc.assert(property, { seed: 6, numRuns: 15 });
  });

  it("grow long where that is cheap", () =>
    assert.ok(timePerToken((size) => 1 + 0.02 * (size - 1), 0.9) < 0.25));
});

describe("the worker's bookkeeping", () => {
  it("keeps few checkpoints, always with the first landmark and the latest", () => {
    const property = fc.property(
      fc.array(fc.tuple(fc.integer({ min: 1, max: 900 }), fc.boolean()), { maxLength: 60, size: "max" }),
      (steps) => {
        let length = 0;
        const all = steps.map(([step, isLandmark]) => ({ length: (length += step), isLandmark }));
        const kept = all.reduce(withCheckpoint, []);
        const landmarks = all.filter(({ isLandmark }) => isLandmark);
        assert.ok(kept.length <= LANDMARK_LIMIT + 3);
        for (const wanted of [...landmarks.slice(0, 1), ...landmarks.slice(-2), ...all.slice(-1)])
          assert.ok(kept.includes(wanted));
      },
    );
    fc.assert(property, { seed: 7 });
  });

  it("tells a phrase on repeat from a list that goes on", () => {
    const tokens = (make) => Array.from({ length: 2000 }, (_, index) => make(index));
    assert.equal(
      isRepeating(
        tokens((index) => (index < 900 ? index : index % 37)),
        512,
      ),
      true,
    );
    assert.equal(
      isRepeating(
        tokens((index) => (index % 10 === 0 ? index : index % 10)),
        512,
      ),
      false,
    );
  });
});
