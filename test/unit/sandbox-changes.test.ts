// What the real sandbox does with a command's changes, and what it tells the model about those that it blocks.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { becomes } from "../tools/eventually.ts";
import { Headless } from "../tools/headless.ts";
import { setEnvironment } from "../tools/loopback.ts";
import { calls, says } from "../tools/scripted-server.ts";

const COMMIT = "git init -q; git add -A; git commit -qm Begin";

describe("a command in the sandbox", () => {
  let product, restore;
  beforeEach(function () {
    // Only Linux reports a command's writes.
    if (process.platform !== "linux") this.skip();
  });
  afterEach(() => (restore?.(), product?.close()));

  async function open(files, setup = COMMIT) {
    product = await Headless.open(files);
    const home = join(product.root, "user");
    mkdirSync(home);
    restore = setEnvironment({ HOME: home, npm_config_cache: join(home, ".npm") });
    shell(
      `git config --global user.name Test; git config --global user.email test@example.invalid; ${setup}`,
    );
  }
  const shell = (line) => execSync(line, { cwd: product.folder, encoding: "utf8" });
  const has = (name) => existsSync(product.path(name));
  async function bash(command) {
    await product.enter("Go on.", calls(["bash", { command }]), says("Done."));
    return product.controller.session.entries.findLast(({ role }) => role === "tool").text;
  }
  async function undoAll() {
    const prompts = product.controller.view.transcript
      .page()
      .flatMap(({ kind, id }, index) => (kind === "prompt" ? (id ?? index) : []));
    for (const prompt of prompts.reverse()) assert.deepEqual(await product.controller.undo(prompt), []);
  }

  it("is not taken to have changed what another program does in the folders that it touches", async () => {
    await open({ "src/a.txt": "one\n", "docs/AGENTS.md": "rules\n" });
    const touches = 'mkdir -p "$PWD/out" src; chmod u+w . src; rmdir src; touch src/../began';
    const turn = bash(`${touches}; until [ -e AGENTS.md ]; do sleep 0.02; done`);
    await becomes(() => has("began"), true);
    for (const name of ["src/a.txt", "src/new.txt", "AGENTS.md"]) product.write(name, "mine\n");
    await turn;
    await undoAll();
    assert.equal(shell("git status --short"), " M src/a.txt\n?? AGENTS.md\n?? src/new.txt\n");
  });

  it("does not have the user's edit of a protected file put back because it tried one too", async () => {
    await open({ "AGENTS.md": "rules\n" });
    const turn = bash("echo x > AGENTS.md; touch began; until [ -e go ]; do sleep 0.02; done");
    await becomes(() => has("began"), true);
    shell("echo mine > AGENTS.md; touch go");
    await turn;
    assert.equal(product.read("AGENTS.md"), "mine\n");
  });

  it("can be undone in ignored files that are only named like build output, which stay out of the review", async () => {
    const mine = ["bin/deploy.sh", "out/results.csv", "run.log", "build-notes/n.md", "out/package.json"];
    const files = Object.fromEntries(mine.map((name) => [name, name]));
    await open(
      { ...files, ".gitignore": "bin/\nout/\n*.log\nbuild-*/\n" },
      `${COMMIT}; git init -q out/repo`,
    );
    assert.match(await bash("git clean -qffdx; mkdir out; echo built > out/vite.config.js"), /^\[exit 0\]$/);
    assert.deepEqual([has("run.log"), product.host.review.files()], [false, []]);
    await undoAll();
    assert.deepEqual(
      mine.map((name) => product.read(name)),
      mine,
    );
    assert.deepEqual([has("out/vite.config.js"), has("out/repo/.git/HEAD")], [false, true]);
  });

  it("cannot make files disposable by ignoring them or by tagging them as a cache", async () => {
    const mine = ["out/r.csv", ".next/r.csv", "notes/r.csv"];
    await open(Object.fromEntries(mine.map((name) => [name, name])), "git init -q");
    await bash("printf 'out/\\n.next/\\n' > .gitignore; touch notes/CACHEDIR.TAG");
    assert.equal(await bash("rm -rf out .next notes"), "[exit 0]");
    await undoAll();
    assert.deepEqual(
      mine.map((name) => product.read(name)),
      mine,
    );
  });

  it("may write what is named head, but cannot plant a repository", async () => {
    await open({ "Head/index.tsx": "old\n" });
    const command =
      "sed -i s/old/new/ Head/index.tsx; mkdir -p models/head api/HEAD; touch models/head/a head";
    assert.equal(await bash(command), "[exit 0]");
    assert.deepEqual([product.read("Head/index.tsx"), has("models/head/a")], ["new\n", true]);
    assert.match(await bash("git init -q --bare planted"), /blocked changing planted\/HEAD/);
    assert.ok(!has("planted/HEAD"));
  });

  it("cannot read the secrets of the repository that the workspace is a part of", async () => {
    await open(
      {
        "a.txt": "one\n",
        "../.env": "API_KEY=hunter2-root\n",
        "../api/secrets.yaml": "password: s3cr3t-pass\n",
      },
      "cd ..; git init -q; git add api project; git commit -qm Begin",
    );
    assert.match(
      await bash("cat ../.env ../api/secrets.yaml"),
      /denied\n.*denied\n\[exit 1\]\n\[The sandbox hides/,
    );
    assert.match(
      await bash("git diff && git show HEAD:api/secrets.yaml"),
      /^password: \[secret: .*\n\[exit 0\]/,
    );
  });

  it("can run a package with npx, which leaves no program in the user's cache", async function () {
    if (!which.sync("npx", { nothrow: true })) this.skip();
    await open({
      "tool/package.json": '{ "name": "tool", "version": "1.0.0", "bin": "tool.js" }',
      "tool/tool.js": '#!/usr/bin/env node\nconsole.log("ran");\n',
    });
    const command = "npm pack -s ./tool && npx -y --offline -p file:$PWD/tool-1.0.0.tgz tool";
    assert.match(await bash(command), /\nran\n\[exit 0\]$/);
    assert.equal(shell("ls ~/.npm"), "_cacache\n");
  });

  it("is told what was blocked, whatever it prints", async () => {
    await open({ "a.txt": "one\n", ".gitignore": "*.sqlite3\n", "db.sqlite3": "", ".env.test": "PORT=1\n" });
    product.write("a.txt", "changed\n");
    assert.match(await bash("git stash"), /blocked writing \.git\/index\.lock/);
    assert.match(
      await bash("(echo > db.*) 2> /dev/null; true"),
      /blocked writing db\.sqlite3 \(undo has no copy/,
    );
    assert.match(
      await bash("(echo > ~/$((6 * 7))) 2> /dev/null"),
      /blocked writing .*user\/42 \(only the workspace/,
    );
    product.write("web/package.json", "{}");
    assert.match(await bash("mv web app 2> /dev/null"), /blocked writing web \(it holds protected files/);
    assert.match(await bash("node --env-file=.env.test -e 1"), /The sandbox hides \.env\.test/);
  });

  it("is not told of a block for words that it prints, or for writes that tools do without", async () => {
    await open({ "a.txt": "one\n" });
    for (const words of ["ok: retries when fetch failed", "ok: handles EROFS", "ok: connect EPERM"])
      assert.equal(await bash(`echo '${words}'`), `${words}\n[exit 0]`);
    assert.equal(await bash('mkdir -p "$PWD/out"; (echo > ~/.$((6 * 7))) 2> /dev/null'), "[exit 1]");
  });

  it("has a move to a forbidden path put back whole", async () => {
    await open({ "draft.md": "mine\n", "notes/deep/a.md": "note\n", "other.md": "other\n" });
    for (const command of [
      "mv draft.md AGENTS.md",
      "cp draft.md AGENTS.md && rm draft.md",
      "echo more >> draft.md; mv draft.md t; mv t AGENTS.md",
      "mv notes .cursor",
    ]) {
      assert.match(
        await bash(command),
        /blocked changing (AGENTS\.md|\.cursor) .* put back .*(draft\.md|notes)/,
      );
      assert.equal(shell("git status --short"), "", command);
    }
    await bash("rm other.md; echo new > AGENTS.md");
    assert.equal(shell("git status --short"), " D other.md\n");
  });

  it("has any change to a protected link put back", async () => {
    const links = "ln -s AGENTS.md CLAUDE.md; ln -s shared.mk Makefile; ln -s later.json .mcp.json";
    await open({ "AGENTS.md": "rules\n", "shared.mk": "all:\n" }, `${links}; ${COMMIT}`);
    for (const command of [
      "rm CLAUDE.md; echo new > CLAUDE.md",
      "rm CLAUDE.md",
      "ln -sf shared.mk CLAUDE.md",
      "rm Makefile; mkdir Makefile; touch Makefile/x",
      "echo {} > later.json",
    ]) {
      assert.match(await bash(command), /^\[exit 0\]\n\[The sandbox blocked changing.*$/);
      assert.deepEqual(
        [shell("git status --short"), readlinkSync(product.path("CLAUDE.md"))],
        ["", "AGENTS.md"],
      );
    }
    assert.match(await bash("(echo new > CLAUDE.md) 2> /dev/null"), /blocked writing CLAUDE\.md/);
  });
});
