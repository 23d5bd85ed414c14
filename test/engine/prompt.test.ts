import assert from "node:assert/strict";
import { PromptBuilder } from "../../extension/worker/prompt.ts";
import { openModel } from "../tools/engine.ts";
import { tinyModel } from "../tools/models.ts";

describe("a prompt", () => {
  let model;
  before(async () => (model = await openModel(await tinyModel(), 256)));
  after(() => model.engine.close());

  const tools = [{ name: "read", description: "Read.", parameters: { type: "object", properties: {} } }];
  const exchange = (index) => [
    { role: "user", text: `Question ${index}: ${"word ".repeat(9000)}` },
    { role: "assistant", reasoning: "Hm.", text: "Answer.", calls: [], ending: "complete" },
  ];
  const build = (exchanges) => {
    const messages = [
      ...Array.from({ length: exchanges }, (_, index) => exchange(index)).flat(),
      { role: "user", text: "Next." },
    ];
    return new PromptBuilder(model).build({ system: "System.", tools, messages, thinking: "on" });
  };

  it("repeats the tools every 50,000 tokens, and still only grows", async () => {
    const [shorter, longer] = [await build(8), await build(13)];
    const text = Array.from(longer.tokens, (id) => model.vocabulary.text(id)).join("");
    assert.equal(text.split("### Available Tool Schemas").length - 1, 3);
    assert.deepEqual(
      longer.tokens.subarray(0, shorter.answeredLength),
      shorter.tokens.subarray(0, shorter.answeredLength),
    );
  });

  it("has the tokens that its whole text would give", async () => {
    const { tokens } = await build(2);
    const text = Array.from(tokens, (id) => model.vocabulary.text(id)).join("");
    assert.deepEqual(tokens, await model.engine.tokenize([{ text, trusted: true }]));
  });
});
