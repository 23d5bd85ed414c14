import assert from "node:assert/strict";
import { countEdits } from "../../extension/sessions/edit-statistics.ts";
import { SessionStore } from "../../extension/sessions/store.ts";
import { Scratch } from "../tools/scratch.ts";
import { Workshop } from "../tools/workshop.ts";

describe("edit statistics", () => {
  const filed = (message) => ({ id: crypto.randomUUID(), time: 0, ...message });
  const reply = (calls, tokens, ending = "complete") =>
    filed({
      role: "assistant",
      reasoning: "",
      text: "",
      calls,
      ending,
      sampled: { tokenizer: "", tokens: Array(tokens).fill(1) },
    });
  const exchange = (name, tokens, text, failed) => [
    reply([{ id: "1", name, arguments: {} }], tokens),
    filed({ role: "tool", callId: "1", text, failed }),
  ];

  it("count each mode's edits, refusals and tokens in old journals, and a fork's only once", async () => {
    const scratch = new Scratch();
    const store = new SessionStore(scratch.home);
    const create = (editMode, entries) =>
      store.create({ title: editMode, folders: [], editMode, system: "", tools: [] }, entries);
    const tagged = await create("tag", [
      ...exchange("read", 30, "1:tk", false),
      ...exchange("edit", 100, "Nothing was changed. @1:zz", true),
      reply([], 40, "stopped"),
      filed({ role: "note", text: "None of your last reply's calls ran. Nothing was changed. @1:zz" }),
      ...exchange("edit", 60, "Edited a", false),
      ...exchange("edit", 70, "The user declined this change.", true),
    ]);
    await store.fork(tagged);
    await create("replace", exchange("edit", 200, "Edited a", false));

    assert.deepEqual(await countEdits(store), {
      tag: { edits: 3, refused: 2, measured: 2, tokens: 160 },
      crc: { edits: 0, refused: 0, measured: 0, tokens: 0 },
      replace: { edits: 1, refused: 0, measured: 1, tokens: 200 },
    });
    scratch.remove();
  });

  it("know a refusal by its details, whatever its wording", async () => {
    const shop = new Workshop({ "a.txt": "one\n" });
    await shop.call("edit", { path: "a.txt", changes: "@1:zz\ntwo" });
    const { store } = shop.environment;
    const reworded = shop.agent.session.entries.map((entry) => ({
      ...entry,
      id: crypto.randomUUID(),
      text: "No.",
    }));
    await store.create({ title: "Reworded", folders: [], editMode: "crc", system: "", tools: [] }, reworded);
    const { tag, crc } = await countEdits(store);
    assert.deepEqual([tag.edits, tag.refused, crc.edits, crc.refused], [1, 1, 1, 1]);
    await shop.close();
  });
});
