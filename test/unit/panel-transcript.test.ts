import assert from "node:assert/strict";
import { mock } from "node:test";
import fc from "fast-check";
import { ActivityMeter } from "../../extension/core/activity.ts";
import { Transcript } from "../../extension/core/transcript/transcript.ts";
import { INITIAL, reduce } from "../../webview/state.ts";
import { anchor, numberedLines, replacing } from "../tools/caller.ts";
import { Workshop } from "../tools/workshop.ts";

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
  transcript.addNewEntries(entries);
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

  it("links a read to its file, without the lines after the path", () => {
    const [{ calls }] = transcriptOf([
      reply({ calls: [read("1", "a.js:10-12"), read("2", "output:3:1-9")] }),
    ]).page();
    assert.deepEqual(
      calls.map(({ file }) => file),
      ["a.js", undefined],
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
    assert.ok(transcript.fullText(page.at(-1).key, 0).endsWith(long));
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
          else transcript.addNewEntries(entries.push(step) && entries);
        }
        const shown = state.items.slice(-transcript.page().length);
        assert.deepEqual(shown, transcript.page().slice(-shown.length));
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});

describe("a call in the transcript", () => {
  let shop;
  beforeEach(() => (shop = new Workshop({ "a.txt": numberedLines(20), "12 b.txt": "  line 7 again\n" })));
  afterEach(() => shop.close());

  /** Makes a call, and returns it as a front end gets it after the journal has been read back. */
  async function shown(name, values) {
    await shop.call(name, values);
    await shop.reopen();
    return transcriptOf(shop.agent.session.entries)
      .page()
      .flatMap(({ calls = [] }) => calls)
      .at(-1);
  }
  const rowsOf = ({ edit }) => edit.map(({ kind, text }) => `${kind} ${text}`);
  function streamed(changes) {
    const transcript = transcriptOf([]);
    transcript.stream({ type: "call", name: "edit" });
    transcript.stream({ type: "argument", name: "path", text: "a.txt" });
    for (const text of changes) transcript.stream({ type: "argument", name: "changes", text });
    return transcript;
  }
  const firstCall = (transcript) => transcript.page()[0].calls[0];

  it("has the lines that were read, also when the result leaves them out", async () => {
    for (const text of [/^3:/, /^\[lines 3-20 are as you last saw/]) {
      const { details, result } = await shown("read", { path: "a.txt", start_line: 3 });
      assert.match(result, text);
      assert.deepEqual(details, { kind: "read", firstLine: 3, lastLine: 20 });
    }
  });

  for (const editMode of ["tag", "crc"]) {
    it(`has a search's matches in ${editMode} mode, which the journal does not store twice`, async () => {
      shop.editMode = editMode;
      const { details } = await shown("search", { query: "line 7.*", context: 1 });
      const lines = [6, 7, 8].map((line) => ({ path: "a.txt", line, text: `line ${line}` }));
      const other = { path: "12 b.txt", line: 1, text: "  line 7 again" };
      assert.deepEqual(details, { kind: "matches", count: 2, lines: [other, ...lines] });
      assert.equal(JSON.stringify(shop.agent.session.entries).split("line 7 again").length, 2);
    });
  }

  it("has a command's status, whatever the command printed", async () => {
    shop.agent.mode = "everything";
    const { details, result } = await shown("bash", { command: "echo '[exit 0]'; exit 3" });
    assert.deepEqual([details.status, details.exitCode, result], ["exited", 3, "[exit 0]"]);
  });

  it("has an edit's diff and counts once it is made, and what the model wrote if it is refused", async () => {
    await shop.call("read", { path: "a.txt" });
    const made = await shown("edit", { path: "a.txt", changes: replacing(2, "a", "b") });
    assert.deepEqual(made.details, { kind: "edit", added: 2, removed: 1, line: 2 });
    assert.deepEqual(rowsOf(made), ["label Line 2", "removed line 2", "added a", "added b"]);
    const refused = await shown("edit", { path: "a.txt", changes: "@9:zz+\nc" });
    assert.deepEqual(
      [refused.details.kind, ...rowsOf(refused)],
      ["refusedEdit", "label After line 9", "added c"],
    );
  });

  it("has the rows of a streaming edit, without a header that is still being written", () => {
    const header = `@${anchor(2, "line 2")}-${anchor(4, "line 4")}`;
    const transcript = streamed(`@again\n${header}\n\\@1:ab\n@copy b.txt 5:ab\n@9:ab`);
    const rows = [
      "label The edit that was held",
      "label Lines 2–4",
      "added @1:ab",
      "label A copy of line 5 of b.txt",
    ];
    assert.deepEqual(rowsOf(firstCall(transcript)), rows);
    assert.deepEqual(firstCall(transcript).edit[1].hunk, { path: "a.txt", crc: undefined, header });
    transcript.stream({ type: "call", name: "read" });
    assert.deepEqual(rowsOf(firstCall(transcript)), [...rows, "label Line 9"]);
  });

  it("has only the last rows of a long edit while it streams", () => {
    const rows = rowsOf(firstCall(streamed(["@0+\n", numberedLines(1000)])));
    assert.deepEqual([rows.length, rows.at(-1)], [10, "added line 1000"]);
  });

  it("keeps the text and diff of a result that has no details, or details of an unknown kind", async () => {
    const edit = { id: "1", name: "edit", arguments: { path: "a.txt", changes: "@2:ab\nb" } };
    const entries = [undefined, { kind: "chart" }]
      .flatMap((details) => [
        reply({ calls: [edit] }),
        { ...result("1", "Edited"), diff: "@@ -2,1 +2,1 @@\n-  a\n+  b", details },
      ])
      .map((entry) => ({ id: crypto.randomUUID(), time: 0, ...entry }));
    const header = { title: "Old", folders: [], editMode: "tag", system: "", tools: [] };
    await shop.reopen((await shop.environment.store.create(header, entries)).id);
    const calls = transcriptOf(shop.agent.session.entries)
      .page()
      .flatMap(({ calls }) => calls);
    const expected = ["Edited", undefined, "label Line 2", "removed a", "added b"];
    assert.deepEqual(
      calls.map((call) => [call.result, call.details, ...rowsOf(call)]),
      [expected, expected],
    );
  });
});

describe("the pace of progress", () => {
  it("tells the time left only once it has seen enough", () => {
    const meter = new ActivityMeter();
    let activity = { phase: "requesting" };
    const secondsLeft = (done, time) => {
      const clock = mock.method(Date, "now", () => time);
      activity = meter.next(activity, { type: "prefill", done, total: 1100, cached: 0 });
      clock.mock.restore();
      return activity.secondsLeft;
    };
    assert.equal(secondsLeft(100, 0), undefined);
    assert.equal(secondsLeft(110, 50), undefined);
    assert.equal(secondsLeft(300, 2000), 8);
  });
});
