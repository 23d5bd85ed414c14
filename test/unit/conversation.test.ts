import assert from "node:assert/strict";
import { once } from "node:events";
import { CUT_OFF } from "../../extension/agent/turn.ts";
import { unsaid } from "../../extension/dialects/messages.ts";
import { Conversation } from "../../extension/editor/chat/conversation.ts";
import { becomes } from "../tools/eventually.ts";
import { Workshop } from "../tools/workshop.ts";

describe("a conversation in mid-reply", () => {
  let shop, conversation, turn, replies;
  beforeEach(async () => {
    shop = new Workshop();
    replies = 0;
    shop.environment.model.reply = async (_request, _onEvent, signal) => {
      replies++;
      await once(signal, "abort");
      return { ...unsaid("stopped"), text: "Half a" };
    };
    conversation = new Conversation(shop.agent, { update() {}, changed() {}, delivered() {}, ended() {} });
    turn = conversation.run((agent) => agent.send({ text: "First" }));
    await becomes(() => replies, 1);
  });
  afterEach(() => shop.close());

  it("drops the work that waits behind it on Stop, and is finished", async () => {
    const waiting = conversation.run((agent) => agent.send({ text: "Second" }));
    await conversation.stop();
    assert.deepEqual([await waiting, shop.texts("user"), conversation.busy], [undefined, ["First"], false]);
    assert.equal(shop.agent.session.isUnfinished, false);
  });

  it("can be continued if its window closes", async () => {
    shop.agent.stop(CUT_OFF);
    await turn;
    await shop.reopen();
    assert.equal(shop.agent.session.isUnfinished, true);
  });
});
