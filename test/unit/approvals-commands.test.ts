import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { requestForCommand } from "../../extension/agent/approvals/commands.ts";
import { PathRules } from "../../extension/agent/approvals/paths.ts";
import { grantsFor } from "../../extension/agent/approvals/permissions.ts";
import { plainCommands } from "../../extension/agent/approvals/plain-commands.ts";
import { Workshop } from "../tools/workshop.ts";

describe("approvals of commands", () => {
  let shop;
  beforeEach(
    () => (shop = new Workshop({ "a.txt": "a\n", "../outside/b.txt": "b\n", "../outside/in/c": "" })),
  );
  afterEach(() => shop.close());

  const RULES = ["git show", "git status", "npm test", "tail", "cp", "find", "cd", "printf"];
  const judge = (line, rules = RULES) =>
    requestForCommand(line, {
      cwd: shop.folder,
      grants: grantsFor(rules),
      paths: new PathRules([shop.folder], shop.home, []),
    });
  const check = (title, asks, lines, rules?) =>
    it(title, async () => {
      for (const line of lines) assert.equal((await judge(line, rules)) !== undefined, asks, line);
    });

  check("lets through what the rules cover, word by word", false, [
    "git show",
    "  git   show HEAD~1 --stat\n",
    `"git" 'show' --format='%h $x' HEAD^:a.txt`,
    "git status && git show || git status; git show\ngit status",
    "npm test 2>&1 | tail -n 20",
    "git status 2>/dev/null",
    `npm test -- --grep "a b" 日本語.ts`,
  ]);
  check("asks about other commands, however alike", true, [
    ...[
      "git",
      "git showx",
      "git push",
      "git -c core.pager=x show",
      "./git show",
      "'git show'",
      "npm testing",
    ],
    ...["env git show", "GIT SHOW", "git\u00a0show", "git show\r", " ", "# git show"],
  ]);
  check(
    "asks about a chain with one link that no rule covers",
    true,
    ["&&", "||", ";", "|", "|&", "&", "\n", "#\n"].map((link) => `git show ${link} touch marker`),
  );
  check("asks about redirections", true, [
    ...[
      "> marker",
      ">> marker",
      ">| marker",
      "&> marker",
      "2> marker",
      ">&marker",
      "<> marker",
      "< a.txt",
    ].map((each) => `git show ${each}`),
    ...[
      "> marker git show",
      "git show 2>&1 > marker",
      "git show 2>&1x",
      "git show <<< a",
      "git show <<E\na\nE",
    ],
  ]);
  check(
    "asks about whatever bash would expand",
    true,
    [
      "$(touch m)",
      "`touch m`",
      '"$(touch m)"',
      '"`touch m`"',
      "<(touch m)",
      "$X",
      '"${X:=a}"',
      "$((1))",
      "$[1]",
      "$'\\x41'",
      '$"a"',
      "*",
      ".e?v",
      ".[e]nv",
      "{a,b}",
      "~",
      "~/a",
      "a=~/b",
      ".e\\nv",
    ].map((word) => `git show ${word}`),
  );
  check("asks about all other syntax, and about errors in it", true, [
    ...[
      "PAGER=x git show",
      "X=1; git show",
      "(git show)",
      "{ git show; }",
      "! git show",
      "time git show",
      "git show &",
    ],
    ...["git() { touch m; }; git show", "if git show; then git show; fi", "coproc git show", "git sh\\\now"],
    ...[
      "git show 'a",
      'git show "a',
      "git show )",
      "git show &&",
      "git show ;;",
      `git show ${"a".repeat(20_000)}`,
    ],
  ]);
  check("asks about arguments that reach what a tool would ask about", true, [
    ...[
      "tail .env",
      "tail '.e'nv",
      "tail ../outside/b.txt",
      "git show HEAD:.env",
      "tail --file=.env",
      "tail -f.env",
    ],
    ...["cp a.txt .git/hooks/pre-commit", "cp a.txt .vscode/settings.json", "cd .git && cp a b"],
  ]);
  check("asks about options that write or run", true, [
    ...["git show --output=marker", "git show --output marker", "git show --outp=m", "git show --ext-diff"],
    ...[
      "find . -delete",
      "find . -exec touch m ';'",
      "npm test --script-shell=x",
      ...["--toolexec=x", "--eval=x", "--import x", "--require x", "'X=$(shell touch m)'"].map(
        (words) => `npm test ${words}`,
      ),
      "printf -v 'a[$(touch m)]' x",
      "printf -v PATH x; git show",
    ],
  ]);
  check(
    "takes a rule that is not one plain command to allow nothing",
    true,
    ["git show", "ls"],
    ["", " ", "*", "git *", "ls; git show"],
  );
  check("trusts the words that a rule spells out", false, ["tail .env -n 1"], ["tail .env"]);

  it("follows a link before `..`, as the system does", async () => {
    symlinkSync("../outside/in", join(shop.folder, "door"));
    assert.deepEqual((await judge("tail door/../b.txt")).notes, [
      "door/../b.txt: It is outside the workspace.",
      "Reads door/../b.txt.",
    ]);
  });

  it("offers a rule for well-known commands, the exact line for others, and nothing for what it cannot read", async () => {
    const offer = async (line) =>
      (await judge(line, [])).grants?.map(({ kind, command }) => `${kind} ${command}`);
    assert.deepEqual(await offer("npm run lint -- --fix | tail -3"), ["prefix npm run lint", "prefix tail"]);
    for (const line of [
      "rm -r build",
      "bash",
      "cat .env",
      "cd sub && npm test",
      "git diff --output=x",
      "'git diff' x",
    ])
      assert.deepEqual(await offer(line), [`exact ${line}`]);
    assert.equal(await offer("npm test > log"), undefined);
  });

  it("reads a line as bash does, or not at all (needs bash 4, to report what it would run)", async function () {
    // No program can be found, so bash only reports what it would have run.
    const report = `command_not_found_handle() { printf '%s\\0' "$@" $'\\1' >&3; }; PATH=./none; eval "$1"`;
    if (spawnSync("bash", ["-c", "((BASH_VERSINFO >= 4))"]).status !== 0) this.skip();
    const piece = fc.oneof(
      {
        weight: 5,
        arbitrary: fc.constantFrom("q", "z", " ", " ", "'z q'", '"z"', "; q", " && q", "\nq", " 2>&1"),
      },
      { weight: 2, arbitrary: fc.constantFrom(..."'\"\\$`*?[]{}()<>&;#!~=:,%@^+-.\t\n2é") },
    );
    const line = fc.array(piece, { maxLength: 10, size: "max" }).map((pieces) => `q${pieces.join("")}`);
    const property = fc.asyncProperty(line, async (text) => {
      const commands = await plainCommands(text);
      fc.pre(commands?.every(([name]) => /^[qz]/.test(name)) ?? false);
      const options = {
        cwd: shop.folder,
        stdio: ["ignore", "ignore", "ignore", "pipe"],
        encoding: "utf8",
      };
      const { output } = spawnSync("bash", ["-c", report, "bash", text], options);
      assert.equal(output[3], commands.map((words) => [...words, "\x01", ""].join("\0")).join(""));
      assert.deepEqual(readdirSync(shop.folder), ["a.txt"]);
    });
    await fc.assert(property, { seed: 5, numRuns: 150 });
  });

  it("runs nothing that is denied, and gives the model the reason", async () => {
    shop.grants = grantsFor(["git show"]);
    shop.user = () => ({ choice: "deny", reason: "Use the write tool." });
    for (const command of ["git show > marker", "git show && touch marker", "git show; touch marker"]) {
      const { text, questions } = await shop.call("bash", { command });
      assert.deepEqual([questions[0].subject, text], [command, "The user denied this: Use the write tool."]);
    }
    assert.equal(shop.has("marker"), false);
  });

  it("asks again after once, not after always, and again as soon as that is withdrawn", async () => {
    const asks = async (command) => (await shop.call("bash", { command })).questions.length;
    shop.user = () => ({ choice: "once" });
    assert.deepEqual([await asks("echo 1"), await asks("echo 1")], [1, 1]);
    shop.user = () => ({ choice: "always" });
    assert.deepEqual([await asks("echo 1"), await asks("echo 2")], [1, 0]);
    assert.deepEqual([await asks("touch b"), await asks("touch b"), await asks("touch b c")], [1, 0, 1]);
    shop.grants = [];
    assert.equal(await asks("echo 1"), 1);
  });

  it("says that a test command runs code that the agent wrote", async () => {
    const [{ notes, always }] = (await shop.call("bash", { command: "npm test -- a" })).questions;
    assert.match(notes.join(), /code that the agent wrote/);
    assert.equal(always, "Commands that begin with: npm test");
  });

  it("spells out characters that would disguise a command", async () => {
    const [{ subject }] = (await shop.call("bash", { command: "echo \u202ea\r" })).questions;
    assert.equal(subject, "echo \\u{202e}a\\u{d}");
  });

  it("gives up a question at Stop, and takes no late answer", async () => {
    shop.user = () => void shop.agent.stop();
    assert.equal(
      (await shop.call("bash", { command: "touch marker" })).text,
      "Not run: the turn was stopped.",
    );
    const { id } = shop.events.find(({ type }) => type === "answered");
    shop.agent.answer(id, { choice: "always" });
    assert.deepEqual([shop.has("marker"), shop.grants], [false, []]);
  });
});
