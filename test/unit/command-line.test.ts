import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DIST } from "../../scripts/lib/project.ts";
import { becomes } from "../tools/eventually.ts";
import { Headless } from "../tools/headless.ts";
import { calls, says } from "../tools/scripted-server.ts";

const DONE = says("Done.");
const writes = (content) => [
  calls(["read", { path: "a.txt" }]),
  calls(["write", { path: "a.txt", content }]),
  DONE,
];

describe("the command line, beside an open window", () => {
  let product;
  beforeEach(async () => {
    product = await Headless.open({ "a.txt": "one\n", "private/plan.txt": "hush\n" });
  });
  afterEach(() => product.close());

  const run = (...args) =>
    new Promise((resolve) => {
      const options = { cwd: product.folder, env: { ...process.env, DS4_CODE_HOME: product.home } };
      execFile(process.execPath, [join(DIST, "cli.js"), ...args], options, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr, session: /Session (\w+)/.exec(stderr)?.[1] }),
      );
    });
  const turn = (answers, ...args) => (product.server.script(...answers), run("-p", "Do it.", ...args));

  it("runs commands unasked at default settings, stops a user's mistakes, and undoes the rest", async function () {
    // The messages are Linux's.
    if (process.platform !== "linux") this.skip();
    execFileSync("git", ["init", "-q"], { cwd: product.folder });
    writeFileSync(product.path(".env"), "API_KEY=hunter2-value\n");
    const tree = () => execFileSync("tar", ["-c", "--sort=name", "--mtime=@0", "."], { cwd: product.folder });
    const before = tree();
    const lines = [
      "git status --short && sed -i s/one/two/ a.txt && rm private/plan.txt && mkdir gen && seq 2 | split -l1 - gen/",
      `touch ${product.root}/outside.txt`,
      "echo exit > .git/hooks/pre-commit",
      "cat .env",
      `curl -s ${product.server.url}`,
    ];
    const { session } = await turn([...lines.map((command) => calls(["bash", { command }])), DONE]);
    assert.match(
      product.heard,
      /exit 0.*blocked writing.*outside\.txt.*blocked writing.*hooks.*\.env.*no network/,
    );
    assert.doesNotMatch(product.heard, /Refused|hunter2/);
    assert.deepEqual([product.read("a.txt"), product.read("gen/ab")], ["two\n", "2\n"]);
    assert.equal((await run("undo", session)).status, 0);
    assert.ok(tree().equals(before));
  });

  it("takes a session out of plan mode, and says so", async () => {
    await product.enter("/plan");
    await product.enter("Plan it.", DONE);
    const { status, stderr } = await turn(writes("a\n"), "--session", product.controller.session.id);
    assert.deepEqual([status, product.read("a.txt")], [0, "a\n"]);
    assert.match(stderr, /leaves plan mode/);
  });

  it("keeps to the exclusions and the allowed commands of settings.json, and --allow adds to those", async () => {
    product.configure({ "ds4.exclude": ["private"], "ds4.commands.allow": ["echo"] });
    const look = calls(
      ["read", { path: "private/plan.txt" }],
      ["search", { query: "hus" }],
      ["bash", { command: "echo allowed && pwd" }],
      ["bash", { command: "echo private/plan.txt" }],
    );
    await turn([look, DONE], "--allow", "pwd", "--sandbox", "off");
    assert.match(product.heard, /Your settings exclude it.*allowed\\n.*exit 0.*Refused/);
    assert.doesNotMatch(product.heard, /hush/);
  });

  it("begins its events with start, also when it moves a session to another folder", async () => {
    await product.enter("Hello", DONE);
    const { stdout } = await turn(
      [DONE],
      "--session",
      product.controller.session.id,
      "--cwd",
      "private",
      "--yes",
      "--json",
    );
    assert.match(stdout, /^\{"type":"start"[^]*\{"type":"end","outcome":"finished"\}\n$/);
  });

  it("sends nothing while settings.json has an error", async () => {
    writeFileSync(product.host.settings.path, '{ "ds4.exclude": ["private" }');
    const { status, stderr } = await turn([DONE], "--endpoint", product.server.url, "--model", "scripted");
    assert.deepEqual([status, product.server.requests.length], [1, 0]);
    assert.match(stderr, /settings\.json cannot be used/);
  });

  it("does not use the server of settings.json for a file that --model names", async () => {
    const { status, stderr } = await turn([DONE], "--model", "missing.gguf");
    assert.deepEqual([status, product.server.requests.length, await product.host.store.ids()], [1, 0, []]);
    assert.match(stderr, /project\/missing\.gguf does not exist/);
  });

  it("makes a change that needs approval only with --yes", async () => {
    product.configure({ "ds4.edits.approval": "before" });
    await turn(writes("two\n"));
    assert.match(product.heard, /cannot be asked here/);
    assert.equal(product.read("a.txt"), "one\n");
    await turn(writes("two\n"), "--yes");
    assert.equal(product.read("a.txt"), "two\n");
  });

  it("leaves its changes pending in the window, and hears that they were rejected there", async () => {
    const { review } = product.host;
    const { session } = await turn(writes("two\n"));
    await becomes(() => review.files().map(({ label }) => label), ["a.txt"]);
    await review.reject();
    assert.equal(product.read("a.txt"), "one\n");
    await turn([DONE], "--session", session);
    assert.match(product.heard, /The user rejected your change to a\.txt/);
  });

  it("undoes a session's turns from the latest back, and the window and the model learn of it", async () => {
    await product.enter("Say two", ...writes("two\n"));
    await product.enter("Say three", ...writes("three\n"));
    await product.enter("Thanks", DONE);
    const { id } = product.controller.session;
    for (const [prompt, text] of [
      ["Say three", "two\n"],
      ["Say two", "one\n"],
    ]) {
      assert.equal((await run("undo", id.slice(0, 8))).stdout, `Undid the changes of “${prompt}”.\n`);
      assert.equal(product.read("a.txt"), text);
    }
    assert.match((await run("undo", id)).stderr, /no changes to undo/);
    await becomes(() => product.host.review.files(), []);
    assert.deepEqual(await product.controller.undoableTurns(), []);
    await product.enter("And now?", DONE);
    assert.match(product.heard, /The user undid one turn's changes to a\.txt/);
  });
});
