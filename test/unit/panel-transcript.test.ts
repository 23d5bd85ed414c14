import assert from "node:assert/strict";
import fc from "fast-check";
import { Pace } from "../../extension/editor/chat/pace.ts";
import { Transcript } from "../../extension/core/transcript/transcript.ts";
import { INITIAL, reduce } from "../../webview/state.ts";

const prompt = (text) => ({ role: "user", text });
const reply = (fields) => ({
  role: "assistant",
  reasoning: "",
  text: "",
  calls: [],
  ending: "complete",
  ...fields,
});
const result = (callId, text) => ({ role: "tool", callId, text, failed: false });
const read = (id, path) => ({ id, name: "read", arguments: { path } });

function transcriptOf(entries) {
  const transcript = new Transcript(() => {});
  transcript.catchUp(entries);
  return transcript;
}

describe("the panel's transcript", () => {
  it("gives each result to its own call, also where a model uses an id again", () => {
    const transcript = transcriptOf([
      reply({ calls: [read("1", "a"), read("2", "b")] }),
      result("2", "B"),
      result("1", "A"),
      reply({ calls: [read("1", "c")] }),
      result("1", "C"),
    ]);
    const calls = transcript.page().flatMap(({ calls }) => calls);
    assert.deepEqual(
      calls.map((call) => call.arguments.path + call.result),
      ["aA", "bB", "cC"],
    );
  });

  it("sends a small page of a huge session, without token ids, and keeps the rest within reach", () => {
    const long = "line\n".repeat(100_000);
    const sampled = { tokenizer: "test", tokens: [123456789] };
    const turn = [prompt("go"), reply({ calls: [read("1", "a")], sampled }), result("1", long)];
    const transcript = transcriptOf(Array.from({ length: 2000 }, () => turn).flat());
    const page = transcript.page();
    assert.ok(JSON.stringify(page).length < 300_000);
    assert.doesNotMatch(JSON.stringify(page), /123456789/);
    assert.equal(page.at(-1).calls[0].clipped, true);
    assert.ok(transcript.whole(page.at(-1).key, 0).endsWith(long));
    assert.equal(transcript.page(page[0].key).at(-1).key, page[0].key - 1);
  });

  it("keeps what was streamed when a turn fails, but no half of a call", () => {
    const transcript = transcriptOf([]);
    transcript.stream({ type: "text", text: "So far" });
    transcript.stream({ type: "call", name: "edit" });
    transcript.endTurn();
    const [{ text, calls, state }] = transcript.page();
    assert.deepEqual({ text, calls, state }, { text: "So far", calls: [], state: "stopped" });
  });

  it("looks the same in the webview as in the host, whenever the webview reloads", () => {
    const part = fc.oneof(
      fc.record({ type: fc.constantFrom("reasoning", "text"), text: fc.string() }),
      fc.constant({ type: "call", name: "read" }),
      fc.record({ type: fc.constant("argument"), name: fc.constantFrom("path", "query"), text: fc.string() }),
    );
    const entry = fc.constantFrom(prompt("go"), reply({ calls: [read("1", "a")] }), result("1", "A"));
    const step = fc.oneof(part, entry, fc.constantFrom("reload", "earlier", "trim", "notice", "end"));
    fc.assert(
      fc.property(fc.array(step, { maxLength: 300, size: "max" }), (steps) => {
        let state = INITIAL;
        const post = (update) => (state = reduce(state, update));
        const transcript = new Transcript(post);
        const entries = [];
        for (const step of steps) {
          if (step === "reload") post({ type: "reset", items: transcript.page() });
          else if (step === "earlier") post({ type: "earlier", items: transcript.page(state.items[0]?.key) });
          else if (step === "trim") post({ type: "trim", keep: 2 });
          else if (step === "notice") transcript.notify("info", "Note");
          else if (step === "end") transcript.endTurn();
          else if ("type" in step) transcript.stream(step);
          else transcript.catchUp(entries.push(step) && entries);
        }
        const shown = state.items.slice(-transcript.page().length);
        assert.deepEqual(shown, transcript.page().slice(-shown.length));
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});

describe("the pace of progress", () => {
  it("tells the time left only once it has seen enough", () => {
    const pace = new Pace();
    assert.equal(pace.secondsLeft(100, 1100, 0), undefined);
    assert.equal(pace.secondsLeft(110, 1100, 50), undefined);
    assert.equal(pace.secondsLeft(300, 1100, 2000), 8);
  });
});
