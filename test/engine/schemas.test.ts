import assert from "node:assert/strict";
import { installationAt } from "../../extension/base/paths.ts";
import { LocalModel } from "../../extension/models/local-model.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { tinyModel } from "../tools/models.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";
import { Terminal } from "../tools/terminal.ts";

const TOOL = {
  name: "charts/plot",
  description: "Draws a chart.",
  parameters: {
    type: "object",
    properties: {
      points: { type: "array", items: { type: "number" } },
      style: { $ref: "#/$defs/style" },
      "größe (cm)": { type: ["number", "null"] },
      marker: { enum: ["🦩", 1] },
      anything: {},
    },
    required: ["points"],
    $defs: { style: { type: "object" } },
  },
};

describeWithPuppet("a tool with a structured schema, in the worker", () => {
  let terminal, model;
  before(async () => {
    const path = await tinyModel();
    terminal = await Terminal.open();
    // The command line starts the worker, with the puppet in it.
    terminal.script("</think>Hi.");
    await terminal.turn("Hi.");
    const settings = () => ({ path, contextSize: 0 });
    model = new LocalModel({ home: terminal.home, installation: installationAt(DIST), settings });
  });
  after(() => terminal.close());

  async function replyTo(session, script) {
    terminal.script(`</think>${script}`);
    const messages = [{ role: "user", text: session }];
    const request = { session, system: "", tools: [TOOL], messages, thinking: "on", headroom: 0 };
    const events = [];
    const reply = await model.reply(request, (event) => events.push(event), new AbortController().signal);
    model.endTurn(session);
    return { ...reply, events };
  }

  it("is called with real values, which stream as they are sampled", async () => {
    const values = {
      points: [1, -2.5e-7],
      style: { title: 'A "｜DSML｜" 日本語\n', axes: [{ log: true }, null] },
      "größe (cm)": 1.5,
      marker: "🦩",
      anything: [[]],
    };
    const { ending, calls, events } = await replyTo("whole", toolCalls([TOOL.name, values]));
    assert.deepEqual([ending, calls.map((call) => call.arguments)], ["complete", [values]]);
    const parts = events.filter(({ type, name }) => type === "argument" && name === "style");
    assert.ok(parts.length > 1);
    assert.equal(parts.map(({ text }) => text).join(""), JSON.stringify(values.style));
  });

  it("is not called with broken JSON", async () => {
    const script = toolCalls([TOOL.name, { points: [1, 2] }]).replace("[1,2]", "[1,2}");
    const { ending, calls } = await replyTo("broken", script);
    assert.deepEqual([ending, calls], ["unfinished-call", []]);
  });
});
