import assert from "node:assert/strict";
import { withoutPassingTests } from "../../extension/tools/passing-tests.ts";

const many = (line, count = 30) => Array.from({ length: count }, (_, index) => line.replaceAll("#", index));
const NOTE = "[passing tests are not listed; the path output:1 has them]";

describe("the output of a test run", () => {
  for (const [command, passes, others] of [
    [
      "npm test",
      "  suite #\n    inner\n      ✔ works # (3ms)\n",
      ["    1) breaks", "    - skipped", "logged", "  1 failing"],
    ],
    ["npx jest --verbose", "    ✓ works #", ["    ✕ breaks", "Tests: 1 failed, 30 passed"]],
    [
      "cargo test -p a",
      "test a::works_# ... ok",
      ["test a::b ... FAILED", "test a::c ... ignored", "test result: FAILED."],
    ],
    ["go test -v ./...", "=== RUN   Test#\n--- PASS: Test# (0.00s)", ["--- FAIL: TestB (0.00s)", "FAIL"]],
    [
      "python -m pytest -v",
      "tests/a.py::test_# PASSED [ 3%]",
      ["tests/a.py::test_b FAILED [ 9%]", "E   assert 1 == 2"],
    ],
    ["node --test", "ok # - works", ["not ok 31 - breaks", "ok 32 - later # SKIP"]],
    ["make check", "PASS: tests/t#", ["FAIL: tests/b", "# PASS:  30"]],
  ])
    it(`keeps all but the passes of ${command}`, () => {
      const output = [others[0], ...many(passes), ...others.slice(1)].join("\n");
      const shown = withoutPassingTests(output, command, "output:1");
      assert.deepEqual(shown.split("\n").filter(Boolean), [NOTE, ...others]);
    });

  it("stays whole if it is short, filtered, or not from a test runner", () => {
    for (const [command, count] of [
      ["npm test", 19],
      ["npm test | grep works", 30],
      ["cat test", 30],
      ["./deploy.sh", 30],
    ]) {
      const output = many("  ✔ works #", count).join("\n");
      assert.equal(withoutPassingTests(output, command, "output:1"), output);
    }
  });
});
