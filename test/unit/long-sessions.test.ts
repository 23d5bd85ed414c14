import assert from "node:assert/strict";
import { isCompaction } from "../../extension/sessions/context.ts";
import { Workshop } from "../tools/workshop.ts";

describe("a session that goes on", () => {
  let shop;
  beforeEach(() => (shop = new Workshop()));
  afterEach(() => shop.close());

  it("outlasts 1,200 turns in 32,768 tokens: its latest requests stay whole, and the older ones are summarized", async () => {
    const limit = 32_768;
    const prompt = (turn) =>
      `Request ${turn}: ${"rename the next helper, and keep its tests green. ".repeat(2)}End ${turn}.`;
    const requests = [];
    // A token for every three characters. Its summary is the numbers of the first and last request that it sees.
    const model = ({ system, tools, messages, headroom, textLimit }) => {
      const seen = messages.map(({ text }) => text).join("\n");
      const usage = {
        tokens: Math.ceil((system.length + JSON.stringify(tools).length + seen.length) / 3),
        limit,
      };
      if (usage.tokens + (textLimit ?? 1) > limit * (1 - headroom)) return { ending: "out-of-room", usage };
      if (textLimit === undefined) return { text: "It is done. ".repeat(20), usage };
      requests.push(messages.at(-1).text);
      const numbers = [...seen.matchAll(/Request (\d+)/g)].map(([, number]) => Number(number));
      return { text: `Request ${Math.min(...numbers)} to Request ${Math.max(...numbers)} are done.`, usage };
    };
    for (let turn = 1; turn <= 1200; turn++) {
      assert.deepEqual(await shop.turn(prompt(turn), ...Array(9).fill(model)), { outcome: "finished" });
      shop.requests.length = shop.events.length = 0;
    }

    const { text } = shop.agent.session.entries.findLast(isCompaction);
    const quoted = [...text.matchAll(/<user_message>\n(Request (\d+).*)\n/g)];
    assert.ok(quoted.length > 50 && quoted.every(([, whole, turn]) => whole === prompt(turn)));
    assert.match(text, /<summary>\nRequest 1 to/);
    assert.match(requests.at(-1), /Only the user's last \d+ messages will be kept. Of the older ones/);
  });

  for (const isLeftFirst of [true, false]) {
    it(`stays out of plan mode, left ${isLeftFirst ? "before" : "after"} a compaction, when it is reopened`, async () => {
      shop.agent.mode = "plan";
      await shop.turn("Plan.", "long ".repeat(200));
      if (isLeftFirst) shop.agent.mode = "ask";
      await shop.agent.compact();
      shop.agent.mode = "ask";
      if (!isLeftFirst) await shop.turn("Do it.");
      await shop.reopen();
      assert.equal(shop.agent.mode, "ask");
    });
  }
});
