import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import { numberedLines, replacing } from "../tools/caller.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";
import { eventsOf, Terminal } from "../tools/terminal.ts";

describeWithPuppet("edits from the command line", () => {
  let terminal;
  before(async () => (terminal = await Terminal.open()));
  beforeEach(() => terminal.write("a.txt", numberedLines(9)));
  after(() => terminal.close());
  const path = "a.txt";
  const call = (name, input) => `</think>${toolCalls([name, { path, ...input }])}`;
  const DONE = "</think>Done.";

  it("land on anchors from an earlier run, after the lines have moved", async () => {
    terminal.script(call("read"), DONE);
    const { session } = await terminal.turn("Read");
    terminal.write(path, `top\n${numberedLines(9)}`);
    terminal.script(call("edit", { changes: replacing(5, "five") }), DONE);
    await terminal.turn("Edit", { session });
    assert.equal(terminal.read(path), `top\n${numberedLines(9).replace("line 5", "five")}`);
  });

  it("are stopped at a bad header, and the model can repair them from the answer", async () => {
    const wasted = Array.from({ length: 500 }, (_, index) => `wasted ${index}`).join("\n");
    terminal.script(
      call("edit", { changes: `@5:zz\n${wasted}` }),
      call("edit", { changes: replacing(5, "five") }),
      DONE,
    );
    const run = await terminal.turn("Edit");
    const sampled = eventsOf(run, "argument").map(({ text }) => text);
    assert.ok(!sampled.join("").includes("wasted 499"));
    assert.equal(terminal.read(path), numberedLines(9).replace("line 5", "five"));
  });

  const crc = crc32(numberedLines(9)).toString(16).padStart(8, "0");
  const inputs = { crc: { crc, changes: "@2-8\nx" }, replace: { old: "line 2\n[upto]\nline 8", new: "x" } };
  for (const [mode, input] of Object.entries(inputs)) {
    it(`work in the ${mode} mode, which a session keeps`, async () => {
      terminal.script(call("read"), DONE);
      const { session } = await terminal.turn("Read", { args: ["--edit-mode", mode] });
      terminal.script(call("edit", input), DONE);
      await terminal.turn("Edit", { session });
      assert.equal(terminal.read(path), "line 1\nx\nline 9\n");
    });
  }
});
