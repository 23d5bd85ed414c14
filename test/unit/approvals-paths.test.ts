import assert from "node:assert/strict";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PathRules } from "../../extension/agent/approvals/paths.ts";
import { resolvePath } from "../../extension/workspace/paths.ts";
import { Workshop } from "../tools/workshop.ts";

describe("approvals of paths", () => {
  let shop;
  beforeEach(() => {
    shop = new Workshop({ "a.txt": "needle\n", ".env": "KEY=needle\n", "../outside/b.txt": "far needle\n" });
  });
  afterEach(() => shop.close());

  const link = (target, name) => symlinkSync(target, join(shop.folder, name));
  const concerns = (path, access) =>
    new PathRules([shop.folder], shop.home, shop.excluded).concerns(resolvePath([shop.folder], path), access);
  const check = (access, expected, paths) => {
    for (const path of paths) assert.deepEqual(concerns(path, access), expected, path);
  };

  it("finds nothing to ask about in ordinary files", () => {
    const paths = [
      "src/a.ts",
      ".env.example",
      "src/hooks/use.ts",
      "src/secrets.ts",
      "id_rsa.pub",
      "日本語 é.md",
    ];
    check(
      "edit",
      [],
      [...paths, "src/credentials/form.ts", "environment.ts", "src/head/title.ts", ".gitignore", "..a", "."],
    );
    check("read", [], ["package.json", ".vscode/settings.json", "AGENTS.md", "node_modules/a/index.js"]);
  });

  it("knows the files that usually hold secrets, however they are spelled", () => {
    const paths = [
      ".env",
      "api/.env.local",
      "prod.env",
      "tls/site.PEM",
      ".ssh/config",
      ".npmrc",
      ".git/config",
    ];
    check("read", ["secret"], [...paths, "src/../.env", ".ENV", "a\nb/.env", "secrets.yaml", "a.\u212aey"]);
  });

  it("knows the files that decide what runs", () => {
    const paths = [
      ".git/hooks/pre-commit",
      "sub/.git",
      ".vscode/settings.json",
      "a.code-workspace",
      "Makefile",
    ];
    const more = [
      "web/package.json",
      ".husky/pre-push",
      ".github/workflows/ci.yml",
      "src/AGENTS.md",
      "sub/HEAD",
    ];
    check("edit", ["control"], [...paths, ...more, ".VSCode/tasks.json", ".v\u017fcode/x", ".g\u200cit/x"]);
  });

  it("knows the files that the editor's own tools run, and those that git does not show", () => {
    check("edit", ["control"], ["eslint.config.js", "crates/a/build.rs", "app/build.gradle"]);
    check("edit", ["control"], [".venv/lib/python3.12/site-packages/x.pth", ".venv/bin/activate"]);
  });

  it("goes by both ends of a link", () => {
    shop.write("config/values", "");
    mkdirSync(join(shop.folder, "editor"));
    link(".env", "notes");
    link("config/values", ".env.local");
    link("editor", ".vscode");
    link("../outside/new", "dangling");
    check("read", ["secret"], ["notes", ".env.local"]);
    check("edit", ["control"], [".vscode/settings.json", "editor/settings.json"]);
    check("edit", ["outside"], ["dangling", "../project-2/a"]);
  });

  it("takes the user's globs as a .gitignore would", () => {
    shop.excluded = ["*.sqlite", "/dumps", "customers/**", "private/"];
    check("read", ["excluded"], ["a/b.sqlite", "dumps/x", "customers/a/b.csv", "src/private/x"]);
    check("read", [], ["src/dumps/x", "src/customers/a.ts"]);
  });

  it("judges a workspace's files by their place in it, and knows our data within it", () => {
    const folder = join(shop.root, ".vscode", "project");
    const rules = new PathRules([folder], join(folder, "data"), []);
    assert.deepEqual(rules.concerns(resolvePath([folder], "a.ts"), "edit"), []);
    assert.deepEqual(rules.concerns(resolvePath([folder], "data/sessions/x"), "read"), ["own"]);
  });

  it("reads and writes inside the workspace without a question", async () => {
    assert.deepEqual((await shop.call("read", { path: "a.txt", raw: true })).text, "needle");
    assert.deepEqual((await shop.call("write", { path: "b.txt", content: "b" })).questions, []);
    assert.equal(shop.read("b.txt"), "b");
  });

  it("asks before every tool that would reach a secret or leave the workspace", async () => {
    for (const [name, parameters] of [
      ["read", { path: ".env" }],
      ["read", { path: join(shop.home, "sessions") }],
      ["search", { query: "needle", path: ".env" }],
      ["search", { query: "needle", path: ".." }],
      ["list", { path: "../outside" }],
      ["edit", { path: ".env", changes: "@1:aa\nx" }],
      ["write", { path: "../outside/c.txt", content: "x" }],
      ["move", { path: ".env", to: "plain.txt" }],
      ["move", { path: "a.txt", to: ".git/hooks/pre-commit" }],
      ["delete", { path: "../outside/b.txt" }],
    ]) {
      const { text, failed, questions } = await shop.call(name, parameters);
      assert.deepEqual([questions.length, failed], [1, true], `${name} ${parameters.path}`);
      assert.match(text, /^The user denied this/);
    }
    assert.deepEqual(
      [".env", "a.txt", "../outside/b.txt", "../outside/c.txt"].map((path) => shop.has(path)),
      [true, true, true, false],
    );
  });

  it("asks about a write through a link that points outside, and names where it leads", async () => {
    link("../outside", "door");
    const write = () => shop.call("write", { path: "door/c.txt", content: "c" });
    const [question] = (await write()).questions;
    assert.equal(question.subject, join(shop.root, "outside", "c.txt"));
    assert.equal(shop.has("../outside/c.txt"), false);
    shop.user = () => ({ choice: "once" });
    await write();
    assert.equal(shop.read("../outside/c.txt"), "c");
  });

  it("refuses a path that was made to lead elsewhere while the user thought it over", async () => {
    mkdirSync(join(shop.root, "elsewhere"));
    shop.user = () => {
      rmSync(join(shop.root, "outside"), { recursive: true });
      symlinkSync("elsewhere", join(shop.root, "outside"));
      return { choice: "once" };
    };
    assert.match(
      (await shop.call("write", { path: "../outside/c", content: "c" })).text,
      /lead somewhere else/,
    );
    assert.equal(shop.has("../elsewhere/c"), false);
  });

  it("asks about .vscode and .git/hooks every time, and offers no way to stop asking", async () => {
    shop.user = () => ({ choice: "always" });
    for (const path of [".vscode/settings.json", ".vscode/settings.json", ".git/hooks/pre-commit"]) {
      const { questions } = await shop.call("write", { path, content: `${Math.random()}` });
      assert.deepEqual(
        questions.map(({ always }) => always),
        [undefined],
      );
    }
    assert.deepEqual(shop.grants, []);
  });

  it("asks once in a turn to read a file, and again in the next", async () => {
    shop.write(".env", "A=1\nB=2\n");
    shop.user = () => ({ choice: "once" });
    await shop.turn("Look.", ["read", { path: ".env", max_lines: 1 }], ["more", {}]);
    assert.match(shop.texts("tool")[1], /B=2/);
    assert.equal(shop.events.filter(({ type }) => type === "question").length, 1);
    assert.equal((await shop.call("read", { path: ".env" })).questions.length, 1);
  });

  it("leaves secret and excluded files out of a search, and does not tell whether they match", async () => {
    shop.write("dumps/users.csv", "needle\n");
    shop.excluded = ["dumps"];
    assert.match((await shop.call("search", { query: "needle" })).text, /^a\.txt\n1:\w\w needle$/);
    for (const query of ["KEY=n", "KEY=x"])
      assert.equal(
        (await shop.call("search", { query, glob: ".env" })).text,
        "None in the files searched.\n[files that hold secrets or are excluded were passed over]",
      );
  });

  it("searches a folder that the user agreed to, but still not its secrets", async () => {
    shop.write("../outside/.env", "KEY=needle\n");
    shop.user = () => ({ choice: "once" });
    const { text } = await shop.call("search", { query: "needle", path: "../outside" });
    assert.match(text, /far needle/);
    assert.doesNotMatch(text, /KEY/);
  });

  it("lets an inline edit change the file that the user is in, and asks about nothing", async () => {
    shop.write("package.json", "{}\n");
    await shop.call("read", { path: "package.json" });
    const { shown } = shop.agent.session.entries.find(({ role }) => role === "tool");
    shop.script(["read", { path: ".env" }], ["write", { path: "package.json", content: "[]\n" }]);
    await shop.agent.send({ text: "Change it.", shown, isInline: true });
    assert.match(shop.texts("tool")[1], /^Refused/);
    assert.equal(shop.read("package.json"), "[]\n");
    assert.equal(
      shop.events.some(({ type }) => type === "question"),
      false,
    );
  });
});
