import assert from "node:assert/strict";
import { decode } from "../../extension/worker/decode.ts";
import { Timeline } from "../../extension/worker/timeline.ts";
import { openModel, someTokens } from "../tools/engine.ts";
import { hybridModel } from "../tools/models.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";
import { Terminal } from "../tools/terminal.ts";

const PROMPT = someTokens(40, 1);
const LENGTH = 60;
/** Passes of another shape round differently, which can carry a token across min-p's edge. */
const TOLERANCE = 0.06;

describe("sampling with drafts, and no puppet", () => {
  let model;
  before(async () => (model = await openModel(await hybridModel())));
  after(() => model.engine.close());

  /** Decodes with the same stream of random numbers each time, and notes what each of them drew. */
  async function run(temperature, propose) {
    const draws = [];
    const engine = {
      tokenize: (parts) => model.engine.tokenize(parts),
      sample(output, draw, allowed) {
        const random = ((draws.length + 1) * Math.SQRT2) % 1;
        draws.push({ random, token: model.engine.sample(output, { ...draw, temperature, random }, allowed) });
        return draws.at(-1).token;
      },
    };
    const passes = [];
    const drafter = {
      see() {},
      accept() {},
      draft: async () => propose(draws.length),
      costs: { record: (pass) => passes.push(pass) },
    };
    await model.engine.clear();
    const timeline = new Timeline(model.engine, model.batchSize);
    await timeline.evaluate(PROMPT, 1);
    const { signal } = new AbortController();
    const job = {
      model: { ...model, engine },
      timeline,
      drafter,
      tools: [],
      thinks: false,
      maxTokens: LENGTH,
      emit() {},
      signal,
    };
    const { tokens } = await decode(job);
    assert.deepEqual(
      tokens.slice(0, LENGTH),
      draws.map(({ token }) => token),
    );
    return { draws, passes };
  }

  /** The random numbers that give `token` from the last logits. */
  function shareOf(token, temperature) {
    const logits = model.engine.logits(0);
    const highest = logits.reduce((a, b) => Math.max(a, b));
    const weights = logits.map((logit) =>
      logit >= highest + Math.log(0.05) ? Math.exp((logit - highest) / temperature) : 0,
    );
    const upTo = (end) => weights.subarray(0, end).reduce((a, b) => a + b, 0);
    return {
      from: upTo(token) / upTo(),
      to: upTo(token + 1) / upTo(),
      isCandidate: logits[token] > highest + Math.log(0.04),
    };
  }

  for (const temperature of [0.2, 1, 1.5]) {
    it(`draws each token from the model's own distribution at temperature ${temperature}`, async () => {
      const likely = (await run(temperature, () => [])).draws.map(({ token }) => token);
      const { draws, passes } = await run(temperature, (at) =>
        likely.slice(at, at + 6).map((token, index) => ((at + index) % 7 === 6 ? 500 : token)),
      );
      assert.ok(
        passes.some(({ gained }) => gained > 1) && passes.some(({ size, gained }) => gained < size),
        "drafts were both taken and refused",
      );

      await model.engine.clear();
      await model.engine.evaluate(PROMPT, 1);
      for (const { token, random } of draws) {
        const { from, to, isCandidate } = shareOf(token, temperature);
        assert.ok(
          isCandidate && random > from - TOLERANCE && random < to + TOLERANCE,
          `${random} is not in ${from} to ${to}`,
        );
        await model.engine.evaluate(Int32Array.of(token), 1);
      }
    });
  }
});

describeWithPuppet("a drafted tag", () => {
  it("is never forced on the model", async () => {
    const terminal = await Terminal.open();
    try {
      terminal.write("a.c", "int count = 10;\n");
      terminal.script(
        `</think>${toolCalls(["read", { path: "a.c" }])}`,
        `</think>${toolCalls(["edit", { path: "a.c", changes: "@1:zz\nint count = 11;" }])}`,
      );
      const { events, passes } = await terminal.turn("Edit.");
      assert.ok(
        passes.some(({ outputs }) => outputs > 1),
        "there were drafts",
      );
      assert.match(events.map(({ type, text }) => (type === "argument" ? text : "")).join(""), /@1:zz\n/);
      assert.equal(terminal.read("a.c"), "int count = 10;\n");
    } finally {
      await terminal.close();
    }
  });
});
