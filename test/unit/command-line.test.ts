import assert from "node:assert/strict";
import { mock } from "node:test";
import { parseCommandLine } from "../../extension/terminal/arguments.ts";
import { runPrompt } from "../../extension/terminal/prompt.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { callDeltas, says, startScriptedServer, streams } from "../tools/scripted-server.ts";
import { Workshop } from "../tools/workshop.ts";

describe("a turn on the command line", () => {
  let shop, server;
  beforeEach(async () => ([shop, server] = [new Workshop(), await startScriptedServer()]));
  afterEach(() => (mock.restoreAll(), server.close(), shop.close()));

  it("takes a session out of plan mode, and says so", async () => {
    shop.agent.mode = "plan";
    await shop.turn("Plan it.", "Write a.txt.");
    server.script(
      streams(callDeltas("write", { path: "a.txt", content: "a\n" }), { finish: "tool_calls" }),
      says("Done."),
    );
    const where = ["--cwd", shop.folder, "--session", shop.agent.session.id];
    const line = parseCommandLine([
      "-p",
      "Do it.",
      "--endpoint",
      server.url,
      "--model",
      "scripted",
      ...where,
    ]);
    const told = mock.method(console, "error", () => {});
    assert.equal(await runPrompt(line, shop.home, DIST), 0);
    assert.equal(shop.read("a.txt"), "a\n");
    assert.match(told.mock.calls[0].arguments[0], /leaves plan mode/);
  });
});
