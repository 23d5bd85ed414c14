import assert from "node:assert/strict";
import fc from "fast-check";
import { LANDMARK_LIMIT, withCheckpoint } from "../../extension/worker/checkpoints.ts";
import { Corpus } from "../../extension/worker/drafts/corpus.ts";
import { DraftLength } from "../../extension/worker/drafts/draft-length.ts";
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
  function timePerToken(costOf, chance, surcharge = 0) {
    const [costs, length] = [new PassCosts(7), new DraftLength()];
    const chances = Array.from({ length: 7 }, (_, index) => chance ** (index + 1));
    const sizes = [];
    let [time, tokens] = [0, 0];
    for (let pass = 0; pass < 2000; pass++) {
      const guessed = pass % 10 < 4 ? [] : chances;
      const size = 1 + length.choose(guessed, costs.current);
      const gained = guessed.slice(0, size - 1).reduce((sum, each) => sum + each, 1);
      const cost = costOf(size) + (sizes.slice(-2).every((before) => before === size) ? 0 : surcharge);
      costs.record({ size, ms: 40 * cost, gained });
      sizes.push(size);
      [time, tokens] = [time + cost, tokens + gained];
    }
    return time / tokens;
  }

  it("never lose, whatever passes cost and however good the guesses are", () => {
    const share = fc.integer({ min: 0, max: 120 }).map((percent) => percent / 100);
    const property = fc.property(share, share, share, share, (second, further, surcharge, chance) => {
      const costOf = (size) => (size === 1 ? 1 : 1 + second + further * (size - 2));
      assert.ok(timePerToken(costOf, Math.min(1, chance), surcharge) < 1.03);
    });
    fc.assert(property, { seed: 6, numRuns: 40 });
  });

  it("grow long where that is cheap, also where a change of size is dear", () => {
    for (const surcharge of [0, 1])
      assert.ok(timePerToken((size) => 1 + 0.02 * (size - 1), 0.9, surcharge) < 0.33);
  });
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
