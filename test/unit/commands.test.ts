import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { HeadAndTail } from "../../extension/workspace/shell/head-and-tail.ts";
import { eventually } from "../tools/eventually.ts";
import { setEnvironment } from "../tools/loopback.ts";
import { isAlive, Workshop } from "../tools/workshop.ts";

describe("commands", () => {
  let shop;
  beforeEach(() => {
    shop = new Workshop({ "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", ".gitignore": "built\n" });
    shop.user = () => ({ choice: "once" });
  });
  afterEach(() => shop.close());

  const bash = async (command, more = {}) => (await shop.call("bash", { command, ...more })).text;
  const GIT = "git -c user.name=Test -c user.email=test@example.invalid -c commit.gpgsign=false";
  const commit = () =>
    execFileSync("bash", ["-c", `git init -q && git add -A && ${GIT} commit -qm x`], { cwd: shop.folder });

  it("gives both streams in order, and the exit status", async () => {
    const { text, failed } = await shop.call("bash", {
      command: "pwd; echo 2 >&2; echo é > /dev/stderr; exit 3",
    });
    assert.deepEqual([text, failed], [`${shop.folder}\n2\né\n[exit 3]`, true]);
    assert.match(await bash("if"), /syntax error.*\[exit 2\]$/s);
    assert.equal(await bash("kill -KILL $$"), "[exit 137]");
  });

  it("waits for no input and no pager", async () => {
    commit();
    shop.write("a.txt", "line\n".repeat(300));
    assert.equal(await bash("cat; read x; echo $?"), "1\n[exit 0]");
    assert.match(await bash("git -c core.pager='touch paged' --paginate diff"), /\+line\n\[exit 0\]$/);
    assert.match(await bash("exec < /dev/tty"), /\/dev\/tty/);
    assert.equal(shop.has("paged"), false);
  });

  it("passes on the user's environment, but not our secrets", async () => {
    const variables = { DS4_API_KEY: "ours", VSCODE_GIT_IPC_HANDLE: "ours", PROJECT_FLAG: "theirs" };
    const restore = setEnvironment(variables);
    try {
      assert.equal(await bash("echo $DS4_API_KEY $VSCODE_GIT_IPC_HANDLE $PROJECT_FLAG"), "theirs\n[exit 0]");
    } finally {
      restore();
    }
  });

  it("leaves out colours and the passing states of a progress line", async () => {
    assert.equal(
      await bash(String.raw`printf '\033[31mred\033[0m\r\n1%%\r50%%\r100%%\n\0a\377'`),
      "red\n100%\na\ufffd\n[exit 0]",
    );
  });

  it("keeps the head and the tail, and lets the rest be read and searched without a question", async () => {
    const text = await bash("seq 20000");
    assert.match(
      text,
      /^1\n2\n[\d\n]+\[\d+ characters left out; read or search the path output:1\]\n[\d\n]+20000\n\[exit 0\]$/,
    );
    assert.ok(text.length < 8100);
    shop.user = () => assert.fail("asked");
    assert.match(
      (await shop.call("read", { path: "output:1", start_line: 9000, max_lines: 1 })).text,
      /^9000:\w\w 9000\n/,
    );
    assert.match((await shop.call("more", { count: 1 })).text, /^9001:\w\w 9001\n/);
    assert.match(
      (await shop.call("search", { query: "12345", path: "output:1" })).text,
      /\n12345:\w\w 12345$/,
    );
  });

  it("stores only both ends of a huge output", async () => {
    const text = await bash("echo first; yes filler | head -c 50000000; echo last");
    assert.match(text, /^first\n.*last\n\[exit 0\]$/s);
    assert.ok(text.length < 8100);
    assert.ok(
      statSync(join(shop.home, "history", shop.agent.session.id, "outputs", "1.txt")).size < 6_200_000,
    );
    assert.match((await shop.call("search", { query: "last", path: "output:1" })).text, /last$/);
  });

  it("keeps the same ends however the output is chunked", () => {
    const kept = (chunks) => {
      const ends = new HeadAndTail(10, 20);
      for (const chunk of chunks) ends.add(chunk);
      return ends.text();
    };
    const chunks = fc.array(fc.string({ unit: fc.constantFrom("a", "b", "\n", "😀") }), { size: "medium" });
    fc.assert(
      fc.property(chunks, (each) => kept(each) === kept([each.join("")]) && kept(each).isWellFormed()),
      { seed: 1 },
    );
  });

  it("shows output while the command runs", async () => {
    shop.agent.subscribe((event) => event.type === "output" && shop.write("seen", event.text));
    assert.equal(await bash("echo early; until [ -e seen ]; do sleep 0.02; done"), "early\n[exit 0]");
    assert.equal(shop.read("seen"), "early\n");
  });

  it("returns a job that can be polled, and stops all of it, even what ignores TERM", async () => {
    const command =
      "(trap '' TERM; exec sleep 300) & echo $! > pid; echo one; until [ -e go ]; do sleep 0.02; done; echo two; wait";
    assert.match(await bash(command, { refresh_sec: 1 }), /^one\n\[job 1 still running after \d+ s\]$/);
    shop.write("go", "");
    assert.match((await shop.call("bash_status", { job: 1 })).text, /^two\n\[job 1 still running/);
    assert.ok(isAlive(shop.read("pid")));
    assert.equal((await shop.call("bash_stop", { job: 1 })).text, "[job 1 stopped]");
    await eventually(() => assert.equal(isAlive(shop.read("pid")), false));
    assert.equal((await shop.call("bash_status", { job: 7 })).text, "There is no job 7. Running: none.");
  });

  it("ends a command at its timeout, and keeps its last words", async () => {
    assert.equal(
      await bash("trap 'echo bye; exit' TERM; sleep 300 & wait", { timeout_sec: 1 }),
      "bye\n[job 1 timed out]",
    );
  });

  it("lets background processes outlive their turn, until Stop", async () => {
    assert.equal(
      await bash("sleep 300 > /dev/null 2>&1 & echo $! > pid"),
      "[exit 0; its background processes go on as job 1]",
    );
    assert.deepEqual([shop.agent.runningJobs, isAlive(shop.read("pid"))], [1, true]);
    shop.agent.stop();
    await eventually(() => assert.deepEqual(shop.events.at(-1), { type: "jobs", running: 0 }));
    assert.equal(isAlive(shop.read("pid")), false);
  });

  it("returns when the command exits, though a background process holds its output", async () => {
    assert.equal(
      await bash("sleep 300 & echo up", { refresh_sec: 10 }),
      "up\n[exit 0; its background processes go on as job 1]",
    );
  });

  it("stops what has left the command's process group, its session or its environment", async () => {
    const starters = ["timeout 600", "setsid", "env -i timeout 600"];
    const command = starters.map(
      (starter, index) => `${starter} bash -c 'echo $$ > pid${index}; exec sleep 9000' &`,
    );
    await bash(`${command.join("\n")}\nuntil [ -s pid0 -a -s pid1 -a -s pid2 ]; do sleep 0.02; done`);
    const areAlive = () => starters.map((_, index) => isAlive(shop.read(`pid${index}`)));
    assert.deepEqual(areAlive(), [true, true, true]);
    assert.equal((await shop.call("bash_stop", { job: 1 })).text, "[job 1 stopped]");
    assert.deepEqual(areAlive(), [false, false, false]);
  });

  it("waits for no editor", async () => {
    commit();
    shop.write("a.txt", "later\n");
    commit();
    const restore = setEnvironment({ EDITOR: "sleep 300 #", VISUAL: "sleep 300 #" });
    const command = `$EDITOR a.txt && $VISUAL a.txt && ${GIT} -c sequence.editor='sleep 300 #' rebase -qi HEAD~1`;
    assert.equal(await bash(command, { refresh_sec: 20 }).finally(restore), "[exit 0]");
  });

  it("runs in the folder that cwd names, and asks about that folder too", async () => {
    shop.write("web app/x", "");
    shop.grants = [{ kind: "exact", command: "pwd" }];
    const { text, questions } = await shop.call("bash", { command: "pwd", cwd: "web app" });
    assert.deepEqual(
      [text, questions[0].subject],
      [`${shop.path("web app")}\n[exit 0]`, "cd 'web app' && pwd"],
    );
    assert.equal(await bash("pwd", { cwd: ".." }), ".. is outside the workspace.");
    assert.equal(await bash("pwd", { cwd: "a.txt" }), "a.txt is not a folder.");
  });

  it("ends the running command at Stop", async () => {
    shop.agent.subscribe(({ type }) => type === "output" && shop.agent.stop());
    const end = await shop.turn("Go.", ["bash", { command: "echo $$; sleep 300" }]);
    const [, pid] = /^(\d+)\n\[job 1 stopped\]$/.exec(shop.texts("tool")[0]);
    assert.deepEqual([end.outcome, isAlive(pid)], ["stopped", false]);
  });

  it("ends a turn by listing the files that its commands changed, and no others", async () => {
    commit();
    shop.write("b.txt", "the user's\n");
    shop.write("c.txt", "the user's\n");
    await shop.turn(
      "Go.",
      ["bash", { command: "rm a.txt; echo more >> b.txt; mkdir d; touch 'd/é x' built" }],
      ["write", { path: "by-tool.txt", content: "x" }],
      ["bash", { command: `git add c.txt && ${GIT} commit -qm c` }],
    );
    assert.deepEqual(shop.agent.session.entries.at(-1).changedFiles, ["a.txt", "b.txt", "built", "d/é x"]);
    await bash("git status");
    assert.equal(shop.agent.session.entries.at(-1).role, "assistant");
  });

  it("lists files that a checkout changed, which leaves git's status clean", async () => {
    commit();
    shop.write("a.txt", "later\n");
    commit();
    await bash("git checkout -q HEAD~1");
    assert.deepEqual(shop.agent.session.entries.at(-1).changedFiles, ["a.txt"]);
  });

  it("lists what a job changed in the background, but not what a tool did meanwhile", async () => {
    commit();
    await shop.turn(
      "Go.",
      ["bash", { command: "until [ -e go ]; do sleep 0.02; done; touch late", refresh_sec: 1 }],
      ["write", { path: "go", content: "" }],
      ["bash_status", { job: 1 }],
    );
    assert.deepEqual(shop.agent.session.entries.at(-1).changedFiles, ["late"]);
  });
});
