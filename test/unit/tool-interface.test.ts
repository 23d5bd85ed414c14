import assert from "node:assert/strict";
import { Toolset } from "../../extension/agent/toolset.ts";
import { SeenFiles } from "../../extension/edits/seen-files.ts";
import { outlineTool } from "../../extension/tools/built-in/outline.ts";
import { Caller } from "../tools/caller.ts";
import { Workshop } from "../tools/workshop.ts";

const PLAN = {
  type: "object",
  properties: {
    steps: { type: "array", minItems: 1, items: { $ref: "#/definitions/step" } },
    options: { type: "object", properties: { retries: { type: "integer" } }, additionalProperties: false },
    maxCost: { type: "number", maximum: 10 },
    notify: { enum: ["Email", "none"] },
    owner: { type: ["string", "null"] },
    suffix: { type: "string" },
  },
  required: ["steps"],
  additionalProperties: false,
  definitions: {
    step: {
      type: "object",
      properties: { title: { type: "string" }, tags: { type: "array", items: { type: "string" } } },
      required: ["title"],
    },
  },
};
const steps = [{ title: "Build", tags: ["ci"] }];

const echoTool = (name, parameters) => ({
  name,
  description: "Returns its input.",
  parameters,
  effect: "read",
  run: async (input) => ({ text: JSON.stringify(input) }),
});
const NO_PARAMETERS = { type: "object", properties: {} };
const TOOLS = [
  echoTool("plan", PLAN),
  echoTool("wrap", { type: "object", properties: { input: { type: "object" } }, additionalProperties: true }),
  echoTool("conditional", { ...NO_PARAMETERS, if: { required: ["a"] }, then: { required: ["b"] } }),
  echoTool("read", NO_PARAMETERS),
  { ...echoTool("deploy", NO_PARAMETERS), effect: "command", subject: () => "deploy now" },
  {
    ...echoTool("screenshot", NO_PARAMETERS),
    run: async () => ({
      content: [
        { type: "text", text: "The page:" },
        { type: "image", mimeType: "image/png", data: "aGVsbG8=" },
      ],
    }),
  },
];

describe("a provider's tool that has only a JSON Schema", () => {
  let shop;
  beforeEach(async () => {
    shop = new Workshop({ "a.txt": "one\n" });
    const { home, permissions } = shop.environment.toolset;
    const browser = { close: async () => {} };
    const toolset = new Toolset({ home, permissions, browser, providers: [{ tools: () => TOOLS }] });
    shop.environment.toolset = toolset;
    const header = { title: "Tools", folders: [shop.folder], ...toolset.sessionSetup("tag") };
    await shop.reopen((await shop.environment.store.create(header)).id);
  });
  afterEach(() => shop.close());

  it("is shown to the model with its whole schema, and cannot replace a built-in tool", async () => {
    assert.match((await shop.call("read", { path: "a.txt" })).text, /^1:\w\w one$/);
    const { tools } = shop.requests[0];
    assert.deepEqual(tools.find(({ name }) => name === "plan").parameters, PLAN);
    assert.equal(tools.filter(({ name }) => name === "read").length, 1);
  });

  const whole = { steps, options: { retries: 2 }, maxCost: 1.5, notify: "none", owner: null, suffix: "" };
  for (const [what, name, given, expected = given] of [
    ["valid arguments as they are", "plan", whole],
    [
      "an array and an object for their JSON text",
      "plan",
      { steps: JSON.stringify(steps), options: "{}" },
      { steps, options: {} },
    ],
    [
      "a name, a number and a choice as they were meant",
      "plan",
      { steps, max_cost: "2.5", notify: "email" },
      { steps, maxCost: 2.5, notify: "Email" },
    ],
    [
      "no value for an option that was left empty",
      "plan",
      { steps, options: null, maxCost: "None" },
      { steps },
    ],
    ["JSON text as text, where it wants text", "plan", { steps, suffix: "[1]", owner: "null" }],
    ["a parameter that has a wrapper's name", "wrap", { input: { a: 1 } }],
    ["further names unchanged, if it allows them", "wrap", { someName: null }],
  ]) {
    it(`gets ${what}`, async () =>
      assert.deepEqual(JSON.parse((await shop.call(name, given)).text), expected));
  }

  for (const [name, given, message] of [
    ["plan", { steps: [{ tags: [] }] }, /^steps: 0: title: missing\. Call it as plan\(steps, options\?, /],
    ["plan", { steps: [{ title: "a", tags: [{}] }] }, /^steps: 0: tags: 0: .*expected string/],
    ["plan", { steps: "[{" }, /^steps: .*expected array/],
    ["plan", { steps, options: { force: true } }, /^options: .*"force"/],
    ["plan", { steps, maxCost: 11 }, /^maxCost: Too big/],
    ["conditional", { a: 1 }, /^The arguments of conditional cannot be checked/],
  ]) {
    it(`does not run ${name} ${JSON.stringify(given)}`, async () => {
      const { text, failed } = await shop.call(name, given);
      assert.match(text, message);
      assert.ok(failed);
    });
  }

  it("needs the approval that its effect calls for", async () => {
    const { failed, questions } = await shop.call("deploy");
    assert.deepEqual([failed, questions.map(({ subject }) => subject)], [true, ["deploy now"]]);
  });

  it("gives the model a short text in place of an image", async () => {
    await shop.call("screenshot");
    const { messages } = shop.requests.at(-1);
    assert.equal(messages.at(-1).text, "The page:\n[an image (image/png), which you cannot see]");
    assert.doesNotMatch(JSON.stringify(messages), /aGVsbG8=/);
  });
});

describe("the built-in tools", () => {
  let shop;
  beforeEach(() => (shop = new Workshop({ "a.ts": "let one;\n", "lib/b.ts": "" })));
  afterEach(() => shop.close());

  it("load no grammar for an outline that a language server gives", async () => {
    const context = {
      workspace: shop.environment.workspace,
      seenFiles: new SeenFiles(),
      signal: new AbortController().signal,
      authorizePath: async (label) => ({ path: shop.path(label), label }),
      language: { outline: async () => [{ line: 0, depth: 0 }] },
      get grammars() {
        return assert.fail("A grammar was loaded.");
      },
    };
    assert.equal((await outlineTool("replace").run({ path: "a.ts" }, context)).text, "a.ts\n1 let one;");
  });

  it("hand the approval of a change to the workspace", async () => {
    const approve = async () => {};
    const given = [];
    const stop = async (...values) => {
      given.push(values.at(-1).approve);
      throw new Error("Stopped.");
    };
    const read = async () => ({ text: "let one;\n" });
    const workspace = { folders: [shop.folder], read, change: stop, delete: stop, move: stop };
    const rename = async ({ path }) => [{ path, before: "let one;\n", after: "let two;\n" }];
    const model = new Caller(workspace, "replace", "session", { rename });
    model.approve = approve;
    const calls = [
      ["edit", { path: "a.ts", old: "one", new: "two" }],
      ["write", { path: "c.ts", content: "" }],
      ["rename", { path: "a.ts", line: 1, symbol: "one", to: "two" }],
      ...["a.ts", "lib"].flatMap((path) => [
        ["move", { path, to: "elsewhere" }],
        ["delete", { path }],
      ]),
    ];
    for (const call of calls) await model.refused(...call);
    assert.deepEqual(
      given,
      calls.map(() => approve),
    );
  });
});
