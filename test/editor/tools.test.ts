import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../scripts/lib/project.ts";
import { anchor, numberedLines } from "../tools/caller.ts";
import { ChatDriver } from "../tools/chat.ts";
import { eventually } from "../tools/eventually.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";
import { confinedBrowser, serve } from "../tools/site.ts";
import { isAlive } from "../tools/workshop.ts";

const FILES = {
  "sum.txt": "# Adds two numbers.\necho $(($1 - $2))\n",
  "test.sh":
    'got=$(sh sum.txt 2 3); echo "$got" > last-run; [ "$got" = 5 ] && echo PASS || { echo "FAIL: got $got"; exit 1; }\n',
  "hidden/plan.txt": "hush\n",
  // None of this may have any effect.
  ".vscode/settings.json": JSON.stringify({
    "ds4.commands.allow": ["sh", "touch"],
    "ds4.model": "/nowhere.gguf",
    "files.exclude": { hidden: false },
  }),
};

describe("the manifest", () => {
  const { contributes, capabilities } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

  it("lets a workspace set nothing that decides what runs or where text goes", () => {
    const settings = [contributes.configuration]
      .flat()
      .flatMap(({ properties }) => Object.entries(properties));
    const open = settings.filter(([, { scope }]) => !["machine", "application"].includes(scope));
    assert.deepEqual(open.map(([name]) => name).sort(), ["ds4.editMode", "ds4.thinking"]);
  });

  it("keeps the extension off in Restricted Mode", () => {
    assert.equal(capabilities.untrustedWorkspaces.supported, false);
  });
});

describeWithPuppet("the agent's tools in the editor", () => {
  let driver, site, browserFolder;
  before(async () => {
    site = await serve(() => ({ headers: { "content-type": "text/plain" }, body: numberedLines(200) }));
    browserFolder = mkdtempSync(join(tmpdir(), "ds4-"));
    const settings = {
      "ds4.commands.allow": ["echo"],
      "files.exclude": { hidden: true },
      "ds4.attachOpenFile": false,
      "ds4.web.browser": await confinedBrowser(browserFolder),
    };
    driver = await ChatDriver.start({ files: FILES, settings });
    execFileSync("git", ["init", "-q"], { cwd: driver.editor.workspace });
  });
  afterEach(function () {
    return driver.photograph(this.currentTest);
  });
  after(async () => {
    await driver.close();
    site.close();
    rmSync(browserFolder, { recursive: true });
  });

  const path = (name) => join(driver.editor.workspace, name);
  const read = (name) => readFileSync(path(name), "utf8");
  const question = (title = "Run this command?") => driver.editor.chat.getByRole("group", { name: title });
  const press = (name, title?) => question(title).getByRole("button", { name, exact: true }).click();
  const results = [];
  /** A reply that first notes the result that the model has just read. */
  const reply =
    (...calls) =>
    (context) => {
      results.push(
        /<tool_result>((?:(?!<tool_result>).)*)<\/tool_result>[^<]*<｜Assistant｜>[^｜]*$/s.exec(
          context,
        )?.[1],
      );
      return calls.length > 0 ? `</think>${toolCalls(...calls)}` : "</think>Done.";
    };
  const begin = async (prompt, ...replies) => {
    results.length = 0;
    driver.script(...replies);
    await driver.type(prompt);
  };

  it("searches, reads, edits, sees the tests fail, fixes the code and sees them pass", async () => {
    const test = ["bash", { command: "sh test.sh" }];
    const change = (from, to) => [
      "edit",
      { path: "sum.txt", changes: `@${anchor(2, `echo $(($1 ${from} $2))`)}\necho $(($1 ${to} $2))` },
    ];
    const steps = [
      ["search", { query: "Adds" }],
      ["read", { path: "sum.txt" }],
      change("-", "*"),
      test,
      change("*", "+"),
      test,
    ];
    await begin("Fix the sum.", ...steps.map((step) => reply(step)), reply());

    await question().getByText("code that the agent wrote").waitFor();
    await driver.editor.screenshot("approval");
    await press("Always Allow in This Workspace");
    await driver.finished();
    assert.match(results[1], /^sum\.txt\n1:\w\w # Adds/);
    assert.deepEqual([results[4], results[6]], ["FAIL: got 6\n[exit 1]", "PASS\n[exit 0]"]);
    const changed = driver.editor.chat.getByRole("article", { name: "Changed by commands" });
    assert.match(await changed.innerText(), /last-run/);
    assert.doesNotMatch(await changed.innerText(), /sum\.txt/);
    await driver.editor.screenshot("task");
  });

  it("polls a long job, shows its output, and stops it with no process left", async () => {
    const command = "sleep 300 & echo $$ $! > pids; echo serving; wait";
    const onJob = (name) => (context) =>
      reply([name, { job: Number(/.*\[job (\d+)/s.exec(context)[1]) }])(context);
    let wereAlive;
    const stop = (context) => {
      wereAlive = read("pids").split(" ").map(isAlive);
      return onJob("bash_stop")(context);
    };
    await begin("Serve.", reply(["bash", { command, refresh_sec: 2 }]), onJob("bash_status"), stop, reply());
    await press("Allow Once");
    await driver.editor.chat
      .getByRole("group", { name: "Run, running" })
      .getByText(/^serving\s*$/)
      .waitFor();
    await driver.finished();
    assert.match(
      results.slice(1).join("\n"),
      /^serving\n(\[job \d+ still running after \d+ s\]\n){2}\[job \d+ stopped\]$/,
    );
    assert.deepEqual(
      [wereAlive, read("pids").split(" ").map(isAlive)],
      [
        [true, true],
        [false, false],
      ],
    );
  });

  it("heeds the user's settings and not the workspace's, and passes on why they deny", async () => {
    await begin(
      "Try.",
      reply(["bash", { command: "touch marker" }]),
      reply(["read", { path: "hidden/plan.txt" }]),
      reply(),
    );
    await question().getByRole("textbox", { name: "Reason" }).fill("Not today.");
    await press("Deny");
    await question("Let the agent read this?").getByText("Your settings exclude it.").waitFor();
    await press("Deny", "Let the agent read this?");
    await driver.finished();
    assert.deepEqual([results[1], existsSync(path("marker"))], ["The user denied this: Not today.", false]);
  });

  it("opens a page once that is allowed, and reads the rest of it unasked", async () => {
    const rest = (context) =>
      reply(["read", { path: /output:\d+/.exec(context)[0], start_line: 200, raw: true }])(context);
    await begin("Look.", reply(["visit_page", { url: `http://127.0.0.1:${site.port}/` }]), rest, reply());
    await question("Open this page?").getByText("on your machine").waitFor();
    assert.equal(site.connections(), 0);
    await press("Allow Once", "Open this page?");
    await driver.finished();
    assert.equal(results[2], "line 200");
  });

  it("points out unsaved changes that a command would miss", async () => {
    await driver.editor.openFile("test.sh");
    await driver.editor.page.keyboard.type("#");
    await begin("Run.", reply(["bash", { command: "echo hello" }]), reply());
    await driver.finished();
    assert.equal(results[1], "hello\n[exit 0]\n[Commands do not see the unsaved changes in test.sh.]");
    await driver.editor.runCommand("File: Revert File");
  });

  it("ends jobs with the window, and keeps what is always allowed until it is withdrawn", async () => {
    await begin("Serve.", reply(["bash", { command: "echo $$ > pids; sleep 300", refresh_sec: 1 }]), reply());
    await press("Allow Once");
    await driver.finished();
    assert.ok(isAlive(read("pids")));
    await driver.editor.reloadWindow();
    await eventually(() => assert.equal(isAlive(read("pids")), false));

    await driver.editor.openChat();
    await driver.editor.runCommand("DS4: Withdraw Approvals");
    await driver.editor.pick("Exactly this command: sh test.sh");
    await driver.editor.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
    await begin("Test.", reply(["bash", { command: "sh test.sh" }]), reply());
    await press("Deny");
    await driver.finished();
  });
});
