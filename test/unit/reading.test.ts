import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Review } from "../../extension/review/review.ts";
import { DiskAdapter } from "../../extension/workspace/disk-adapter.ts";
import { anchor, Caller, numberedLines, replacing } from "../tools/caller.ts";
import { Scratch } from "../tools/scratch.ts";

describe("looking at files", () => {
  let scratch, model;
  beforeEach(() => {
    scratch = new Scratch();
    model = scratch.caller();
  });
  afterEach(() => scratch.remove());
  const row = (number) => `${anchor(number, `line ${number}`)} line ${number}`;

  describe("read and more", () => {
    it("page through a file", async () => {
      scratch.write("a", numberedLines(5));
      const first = await model.must("read", { path: "a", start_line: 2, max_lines: 2 });
      assert.equal(first, `${row(2)}\n${row(3)}\n[lines 2-3 of 5; more continues]`);
      assert.equal(await model.must("more"), `${row(4)}\n${row(5)}`);
      assert.match(await model.must("more"), /ends at line 5/);
    });

    it("go on where the read stopped, after an edit above", async () => {
      scratch.write("a", numberedLines(5));
      await model.must("read", { path: "a", max_lines: 2 });
      await model.must("edit", { path: "a", changes: replacing(1, "x", "y", "z") });
      assert.match(await model.must("more", { count: 1 }), /^5:.. line 3\n/);
    });

    it("give the text alone when raw", async () => {
      scratch.write("a", "x\r\ny\r\n");
      assert.equal(await model.must("read", { path: "a", raw: true }), "x\ny");
    });

    it("answer a repeated read in a line, but not once the file has changed or if it was raw", async () => {
      scratch.write("a", numberedLines(50));
      await model.must("read", { path: "a", raw: true });
      assert.match(await model.must("read", { path: "a" }), /line 50$/);
      assert.equal(await model.must("read", { path: "a" }), "[lines 1-50 are as you last saw them]");
      scratch.write("a", numberedLines(51));
      assert.match(await model.must("read", { path: "a" }), /line 51$/);
    });

    it("leave out a long run that was just read, whose lines can still be edited", async () => {
      scratch.write("a", numberedLines(50));
      await model.must("read", { path: "a", start_line: 2, max_lines: 48 });
      assert.equal(
        await model.must("read", { path: "a" }),
        `${row(1)}\n[lines 2-49 are as you last saw them]\n${row(50)}`,
      );
      await model.must("edit", { path: "a", changes: replacing(30, "x") });
    });

    it("show a short run again, among new lines", async () => {
      scratch.write("a", numberedLines(50));
      await model.must("read", { path: "a", start_line: 10, max_lines: 19 });
      assert.equal((await model.must("read", { path: "a" })).split("\n").length, 50);
    });

    it("bound a 10 MB line, which then cannot be replaced unseen", async () => {
      const line = "x".repeat(10e6);
      scratch.write("a", line);
      assert.ok((await model.must("read", { path: "a" })).length < 2100);
      assert.ok((await model.must("read", { path: "a", whole: true })).length < 121_000);
      assert.ok((await model.must("search", { query: "xx" })).length < 400);
      assert.ok(
        (await model.refused("edit", { path: "a", changes: `@${anchor(1, line)}\ny` })).length < 2300,
      );
    });

    it("show a long paragraph in full when asked for the whole, and then it can be edited", async () => {
      const line = "word ".repeat(1000);
      scratch.write("a", line);
      assert.match(await model.must("read", { path: "a" }), /whole shows them/);
      await model.must("read", { path: "a", whole: true });
      await model.must("edit", { path: "a", changes: `@${anchor(1, line)}\ny` });
    });

    it("say what is wrong with what is no text file", async () => {
      scratch.write("folder/image.png", Buffer.from([0x89, 0x50, 0, 0]));
      scratch.write("huge", "");
      truncateSync(scratch.path("huge"), 2 ** 32);
      execFileSync("mkfifo", [scratch.path("pipe")]);
      const why = {
        "folder/image.png": /binary/,
        huge: /limit of 20 MB/,
        folder: /a folder/,
        pipe: /not a regular/,
        gone: /not exist/,
      };
      for (const [path, cause] of Object.entries(why)) {
        assert.match(await model.refused("read", { path }), cause);
        assert.match(await model.refused("edit", { path, changes: "@1:aa\nx" }), cause);
      }
    });
  });

  describe("search", () => {
    it("shows hits that can be edited without a read", async () => {
      scratch.write("src/a.ts", numberedLines(30));
      assert.equal(
        await model.must("search", { query: "line 17", context: 1 }),
        `src/a.ts\n${row(16)}\n${row(17)}\n${row(18)}`,
      );
      await model.must("edit", { path: "src/a.ts", changes: replacing(17, "x") });
    });

    it("takes a query as text unless told otherwise", async () => {
      scratch.write("a", "--f(x)\r\nFoo\r\n");
      assert.match(await model.must("search", { query: "--f(" }), /1:/);
      assert.equal(await model.must("search", { query: "^foo$", mode: "regex" }), "No matches.");
      assert.match(
        await model.must("search", { query: "^foo$", mode: "regex", case_sensitive: false }),
        /2:.. Foo$/,
      );
      assert.match(await model.refused("search", { query: "f(", mode: "regex" }), /unclosed group/);
    });

    it("numbers hits as a read does, whatever the encoding and line ends", async () => {
      scratch.write("cr", "line 1\rline 2\r");
      scratch.write("utf16", Buffer.from("\ufeffline 1\r\nline 2", "utf16le"));
      assert.equal(await model.must("search", { query: "line 2" }), `cr\n${row(2)}\nutf16\n${row(2)}`);
    });

    it("goes by path, glob and ignore files, and stays out of .git and binary files", async () => {
      for (const name of ["a.ts", "a.js", "src/b.ts", ".github/c.yml", ".git/d", "out/e.ts"])
        scratch.write(name, "hit\n");
      scratch.write(".gitignore", "out\n");
      scratch.write("blob", "\0hit\n");
      const files = async (input) =>
        (await model.must("search", { query: "hit", ...input }))
          .split("\n")
          .filter((line) => !line.startsWith("1:"));
      assert.deepEqual(await files({}), [".github/c.yml", "a.js", "a.ts", "src/b.ts"]);
      assert.deepEqual(await files({ glob: "*.ts" }), ["a.ts", "src/b.ts"]);
      assert.deepEqual(await files({ path: "src", glob: "src/*.ts" }), ["src/b.ts"]);
      assert.deepEqual(await files({ path: "out/e.ts" }), ["out/e.ts"]);
    });

    it("stops at the limit, and says that there is more", async () => {
      for (let file = 0; file < 1200; file++) scratch.write(`f${file}`, "hit\n");
      const lines = (await model.must("search", { query: "hit", max_results: 3 })).split("\n");
      assert.deepEqual(
        [lines.length, lines.at(-1)],
        [7, "[more matches, in 1000 or more files; narrow the search]"],
      );
    });
  });

  it("lists folders first, and no more than 300 entries", async () => {
    scratch.write("z/a", "");
    for (let file = 0; file < 301; file++) scratch.write(`f${file}`, "");
    const rows = (await model.must("list")).split("\n");
    assert.deepEqual([rows[0], rows[1], rows[300]], ["z/", "f0", "[2 more]"]);
  });

  it("finds its way among several folders", async () => {
    scratch.write("api/a", "hit\n");
    scratch.write("web/a", "hit too\n");
    const { workspace } = new Review(
      scratch.home,
      new DiskAdapter([scratch.path("api"), scratch.path("web")]),
    );
    model = new Caller(workspace);
    assert.equal(await model.must("list"), "api/\nweb/");
    assert.match(await model.must("search", { query: "hit" }), /^api\/a\n.*\nweb\/a\n/);
    assert.match(await model.must("read", { path: "web/a" }), /hit too/);
  });

  it("does not follow links out of the workspace in a search", async () => {
    writeFileSync(join(scratch.root, "outside"), "hit\n");
    symlinkSync(scratch.root, scratch.path("folder"));
    symlinkSync(join(scratch.root, "outside"), scratch.path("file"));
    assert.match(
      await model.must("search", { query: "hit" }),
      /^None.*\n\[links were not followed.*: file, folder\]$/,
    );
  });
});
