// The benchmark compares formats by their ideal calls, which count only if they make the change.
import assert from "node:assert/strict";
import fc from "fast-check";
import { anchoredCalls, batchedCalls } from "../benchmarks/replay/calls.ts";
import { changeOf, movedShare } from "../benchmarks/replay/commits.ts";
import { assertReproduces } from "../benchmarks/replay/dry-run.ts";

const textOf = (lines: string[]) => lines.map((line) => `${line}\n`).join("");

describe("the benchmark's calls", () => {
  it("gives the peer old/new pairs that are unique, do not overlap, and make the change", () => {
    const text = fc
      .array(fc.constantFrom("a", "b", "ab", "}", ""), { minLength: 1, maxLength: 12 })
      .map(textOf);
    const property = fc.property(text, text, (before, after) => {
      const [[, { edits }]] = batchedCalls({ files: [changeOf("a.txt", before, after)] });
      let [result, end] = ["", 0];
      for (const { oldText, newText } of edits) {
        const start = before.indexOf(oldText);
        assert.ok(start >= end && start === before.lastIndexOf(oldText));
        [result, end] = [result + before.slice(end, start) + newText, start + oldText.length];
      }
      assert.equal(result + before.slice(end), after);
    });
    fc.assert(property, { seed: 15, numRuns: 500 });
  });

  it("moves code to a new file with @copy", async () => {
    const moved = Array.from({ length: 9 }, (_, index) => `the line that has the number ${index}`);
    const files = [
      changeOf("a.txt", textOf(["first", ...moved, "last"]), textOf(["first", "last"])),
      changeOf("b.txt", "", textOf(["new", ...moved])),
    ];
    const calls = anchoredCalls({ files }, "tag", true);
    assert.match(calls[1][1].changes, /^@0\+\nnew\n@copy a\.txt 2:\w\w-10:\w\w$/);
    assert.equal(movedShare({ files }), 0.9);
    await assertReproduces({ files }, calls);
  });
});
