import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import { anchor, Caller, numberedLines, replacing } from "../tools/caller.ts";
import { MemoryWorkspace } from "../tools/memory-workspace.ts";

// With no grammar, so that the lines need not be a program.
const path = "a.txt";
const SAMPLE = "int count = 10;\nif (count > limit) {\n    count = limit;\n}\n";
const [COUNT, IF, ASSIGN, BRACE] = SAMPLE.split("\n").map((line, index) => anchor(index + 1, line));

async function afterReading(text, mode) {
  const file = new MemoryWorkspace(text);
  const model = new Caller(file, mode);
  const listing = await model.must("read", { path });
  return { file, model, listing };
}

describe("an edit by line tags", () => {
  const check = (title, before, changes, after) =>
    it(title, async () => {
      const { file, model } = await afterReading(before);
      await model.must("edit", { path, changes });
      assert.equal(file.text, after);
    });
  const checkRefusal = (title, changes, why) =>
    it(`refuses ${title}`, async () => {
      const { file, model } = await afterReading(SAMPLE);
      assert.match(await model.refused("edit", { path, changes }), why);
      assert.equal(file.text, SAMPLE);
    });
  const [A, B, C] = ["a", "b", "c"].map((line, index) => anchor(index + 1, line));

  it("tags lines as documented", async () => {
    const { listing } = await afterReading(SAMPLE);
    assert.equal(listing, "1:tk int count = 10;\n2:hm if (count > limit) {\n3:ns     count = limit;\n4:jk }");
  });

  check("replaces a line", "a\nb\nc\n", `@${B}\nx\ny`, "a\nx\ny\nc\n");
  check("replaces a range", "a\nb\nc\n", `@${A}-${B}\nx\n`, "x\nc\n");
  check("deletes when no lines follow", "a\nb\nc\n", `@${B}\n`, "a\nc\n");
  check("takes a second final newline as a blank line", "a\nb\nc\n", `@${B}\n\n`, "a\n\nc\n");
  check("inserts after a line and at the top", "a\nb\n", `@${B}+\nz\n@0+\ny`, "y\na\nb\nz\n");
  check("inserts next to a replaced line", "a\nb\n", `@${B}\nB\n@${A}+\nx\n@${B}+\ny`, "a\nx\nB\ny\n");
  check("fills an empty file", "", "@0+\nx", "x\n");
  check("empties a file", "a\nb\n", `@${A}-${B}`, "");
  check("unescapes lines that look like headers", "a\n", `@${A}\n\\@1:tk\n\\\\@2+`, "@1:tk\n\\@2+\n");
  check(
    "leaves other backslashes and at signs",
    "a\n",
    `@${A}\n\\@if\n@Test\n@2x.png`,
    "\\@if\n@Test\n@2x.png\n",
  );
  check("takes a number as text", "a\n", `@${A}\n1 apple`, "1 apple\n");
  check("keeps CRLF", "a\r\nb\r\n", `@${A}\nx\ny`, "x\r\ny\r\nb\r\n");
  check("keeps mixed line ends, on repeated lines too", "a\r\nb\nc\r", `@${A}-${C}\nx\nb\nc`, "x\r\nb\nc\r");
  check("adds no final newline", "a\r\nb", `@${B}+\nc`, "a\r\nb\r\nc");
  check("adds none when the last line goes", "a\nb", `@${B}`, "a");

  checkRefusal("a slip in the number, and shows the lines", "@3:hm\nx", /@3:hm: no line.*\n.*\n1:tk.*\n2:hm/);
  checkRefusal("a line past the end", "@90:hm\nx", /@90:hm.*4:jk \}$/s);
  checkRefusal(
    "all hunks if one is bad, and names it",
    `@${COUNT}\nx\n@4:zz\ny`,
    /^Nothing was changed. @4:zz/,
  );
  checkRefusal("hunks that overlap", `@${COUNT}-${ASSIGN}\nx\n@${IF}+\ny`, /overlap/);
  checkRefusal("a range that runs backwards", `@${BRACE}-${IF}\nx`, /ends before it starts/);
  checkRefusal("text before the first header", `x\n@${COUNT}\ny`, /must begin with a header/);
  checkRefusal("a header without its tag", `@${COUNT}\nx\n@3\ny`, /"@3" is not a header/);
  checkRefusal("a header with text after it", `@${COUNT}\nx\n@${ASSIGN} y`, /is not a header/);
  checkRefusal("an insertion of nothing", `@${COUNT}+`, /no lines to insert/);
  checkRefusal("an edit that changes nothing", `@${BRACE}\n}`, /already reads like that/);
  checkRefusal("pasted prefixes", `@${COUNT}\n${COUNT} int count = 11;`, /begins with a line number/);
  checkRefusal("one pasted prefix among new lines", `@${COUNT}\nint a;\n${IF} if (a) {`, /line number/);
  checkRefusal("made-up prefixes", `@${COUNT}\n1:aa int a;\n2:bb int b;`, /begins with a line number/);

  it("refuses lines that were never shown, and shows them for the next try", async () => {
    const file = new MemoryWorkspace(SAMPLE);
    const model = new Caller(file);
    const call = { path, changes: `@${IF}-${BRACE}` };
    assert.match(await model.refused("edit", call), /not read.*3:ns/s);
    await model.must("edit", call);
    assert.equal(file.text, "int count = 10;\n");
  });

  it("answers with the anchors at the ends of the new lines, which can be used at once", async () => {
    const { file, model } = await afterReading(numberedLines(100));
    const result = await model.must("edit", { path, changes: replacing(50, "p", "q", "r", "s") });
    assert.equal(
      result,
      `Edited a.txt (+4 -1)\n${anchor(50, "p")} p\n${anchor(53, "s")} s\nRemoved: line 50`,
    );
    await model.must("edit", { path, changes: `@${anchor(49, "line 49")}-${anchor(53, "s")}\nx` });
    assert.match(file.text, /line 48\nx\nline 51\n/);
  });

  it("gives the chat a diff of what really changed", async () => {
    const { model } = await afterReading("a\nb\nc\n");
    const { diff } = await model.call("edit", { path, changes: `@${A}-${B}\na\nx\n@${C}+\ny` });
    assert.equal(diff, "@@ -2,1 +2,1 @@\n-b\n+x\n@@ -3,0 +4,1 @@\n+y");
  });

  it("points out a brace that a short range doubled", async () => {
    const { model } = await afterReading(SAMPLE);
    const result = await model.must("edit", {
      path,
      changes: `@${IF}-${ASSIGN}\nif (full) {\n    stop();\n}`,
    });
    assert.match(result, /Lines 4 and 5 now read the same/);
  });

  describe("after the model's own edit", () => {
    const BLOCKS = "a {\n}\nb {\n}\nc {\n}\n";

    it("lands on the line that an old anchor meant, though its twin now has that number", async () => {
      const { file, model } = await afterReading(BLOCKS);
      await model.must("edit", { path, changes: "@0+\n// one\n// two" });
      await model.must("edit", { path, changes: "@4:jk\n} // b" });
      assert.equal(file.text, "// one\n// two\na {\n}\nb {\n} // b\nc {\n}\n");
    });

    it("refuses an anchor that was shown for two lines, until both were shown again", async () => {
      const { file, model } = await afterReading(BLOCKS);
      await model.must("edit", { path, changes: "@0+\nz {\n}" });
      assert.match(await model.refused("edit", { path, changes: "@2:jk\n};" }), /two different lines/);
      await model.must("edit", { path, changes: "@2:jk\n};" });
      assert.equal(file.text, `z {\n};\n${BLOCKS}`);
    });

    it("refuses an anchor whose range that edit changed", async () => {
      const { model } = await afterReading(SAMPLE);
      await model.must("edit", { path, changes: `@${ASSIGN}\n    count = 0;` });
      assert.match(await model.refused("edit", { path, changes: `@${IF}-${BRACE}` }), /changed since/);
    });
  });

  describe("after someone else's edit", () => {
    const checkAfter = (title, before, meanwhile, changes, after) =>
      it(title, async () => {
        const { file, model } = await afterReading(before);
        file.text = meanwhile;
        await model[after === undefined ? "refused" : "must"]("edit", { path, changes });
        assert.equal(file.text, after ?? meanwhile);
      });
    const TWO = "a {\n}\nb {\n}\n";

    checkAfter("follows lines that moved down", "a\nb\nc\n", "0\na\nb\nc\n", `@${B}\nx`, "0\na\nx\nc\n");
    checkAfter("lands between changed neighbours", "a\nb\nc\n", "A\nb\nC\n", `@${B}\nx`, "A\nx\nC\n");
    checkAfter(
      "follows a brace by the lines around it",
      TWO,
      `z {\n}\n${TWO}`,
      "@2:jk\nx",
      "z {\n}\na {\nx\nb {\n}\n",
    );
    checkAfter(
      "follows a block to another place",
      "a\nb\nc\nd\n",
      "c\nd\na\nb\n",
      `@${A}-${B}\nx`,
      "c\nd\nx\n",
    );
    checkAfter("goes by the new line ends", "a\nb\n", "a\r\nb\r\n", `@${B}\nx`, "a\r\nx\r\n");
    checkAfter("never overwrites a change inside the range", "a\nb\nc\n", "a\nB\nc\n", `@${A}-${C}\nx`);
    checkAfter("never overwrites a line added inside it", "a\nb\n", "a\nnew\nb\n", `@${A}-${B}\nx`);
    checkAfter("does not take a deleted line's twin for it", TWO, "b {\n}\n", "@2:jk\nx");
    checkAfter("does not choose between two copies", "a\nb\n", "a\nb\na\nb\n", `@${B}\nx`);

    it("does not take a twin that the model never saw for a deleted line", async () => {
      const file = new MemoryWorkspace(`f() {\nreturn;\n}\n${numberedLines(50)}g() {\nreturn;\n}\n`);
      const model = new Caller(file);
      await model.must("read", { path, max_lines: 3 });
      file.text = file.text.replace("return;\n", "");
      await model.refused("edit", { path, changes: `@${anchor(2, "return;")}\nx` });
    });

    it("shows the changed lines where they now are", async () => {
      const { file, model } = await afterReading(numberedLines(100));
      file.text = "new\n".repeat(20) + file.text.replace("line 50\n", "typed\n");
      const refusal = await model.refused("edit", { path, changes: replacing(50, "x") });
      assert.ok(refusal.includes(`${anchor(70, "typed")} typed`), refusal);
      assert.equal(refusal.split("\n").length, 7);
    });
  });
});

describe("an edit by the file's crc", () => {
  const crc = crc32(SAMPLE).toString(16).padStart(8, "0");

  it("reads bare numbers under the checksum, and answers with the next one", async () => {
    const { file, model, listing } = await afterReading(SAMPLE, "crc");
    assert.ok(listing.startsWith(`a.txt crc ${crc}\n1 int count = 10;\n2 if`));
    const result = await model.must("edit", { path, crc, changes: "@2-3\nif (x) {\n@0+\n// top" });
    await model.must("edit", { path, crc: /crc (\w+)/.exec(result)[1], changes: "@4+\nend();" });
    assert.equal(file.text, "// top\nint count = 10;\nif (x) {\n}\nend();\n");
  });

  it("refuses an old checksum, and gives the present one with the lines", async () => {
    const { file, model } = await afterReading(SAMPLE, "crc");
    file.text = `// new\n${SAMPLE}`;
    const refusal = await model.refused("edit", { path, crc, changes: "@1\nx" });
    assert.ok(refusal.includes(`crc ${crc32(file.text).toString(16).padStart(8, "0")} now reads:\n1 // new`));
  });

  it("refuses lines past the end, and pasted numbers", async () => {
    const { model } = await afterReading(SAMPLE, "crc");
    assert.match(await model.refused("edit", { path, crc, changes: "@4-5" }), /ends before/);
    assert.match(await model.refused("edit", { path, crc, changes: "@1\n1 int count = 10;" }), /line number/);
    assert.match(
      await model.refused("edit", { path, crc, changes: "@1\n1 int a;\n2 int b;" }),
      /line number/,
    );
  });
});

describe("an edit by old and new text", () => {
  const CODE = "f() {\n  if (a) {\n    b();\n  }\n}\nend\n";
  const check = (title, before, old, replacement, outcome) =>
    it(title, async () => {
      const { file, model } = await afterReading(before, "replace");
      const call = { path, old, new: replacement };
      if (outcome instanceof RegExp) assert.match(await model.refused("edit", call), outcome);
      else await model.must("edit", call);
      assert.equal(file.text, outcome instanceof RegExp ? before : outcome);
    });

  check("replaces part of a line, and takes $ as it is", "a = 1;\n", "1", "$&", "a = $&;\n");
  check("joins lines", "a\nb\nc\n", "a\n", "x", "xb\nc\n");
  check("deletes whole lines", "a\nb\nc\n", "b\n", "", "a\nc\n");
  check("matches across CRLF", "a\r\nb\r\nc", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc");
  check("matches a last line that has no newline", "a\nb", "b\n", "c\n", "a\nc");
  check("adds a final newline that new asks for", "a\nfoo", "foo", "foo\n", "a\nfoo\n");
  check("adds no blank line after new last lines", "a\r\nfoo", "foo", "foo\nbar\n", "a\r\nfoo\r\nbar\r\n");
  check("leaves no blank line for a deleted last line", "a\nfoo", "foo", "", "a\n");
  check(
    "takes one line that begins with its own number",
    "a\nflour\n",
    "flour",
    "2 cups flour",
    "a\n2 cups flour\n",
  );
  check("skips the middle up to a tail at its own indentation", CODE, "f() {\n[upto]\n}", "g", "g\nend\n");
  check("takes [upto] indented", CODE, "f() {\n    [upto]\n}\n", "", "end\n");
  check(
    "takes a tail right after its head",
    CODE,
    "  }\n[upto]\n}\n",
    "}}\n",
    "f() {\n  if (a) {\n    b();\n}}\nend\n",
  );
  check("takes [upto] within a line", "call(a, b, c);\n", "call([upto]);", "x();", "x();\n");
  check(
    "takes [upto] as text where the file has it",
    "see [upto] here\n",
    "[upto] here",
    "[upto]!",
    "see [upto]!\n",
  );
  check("refuses [upto] in new", CODE, "f() {\n[upto]\n}", "g() {\n[upto]\n}", /only in old/);
  check("refuses two matches, and shows them", "a\nb\na\n", "a", "x", /more than once.*1 a.*3 a/s);
  check("refuses matches that overlap", "aaa\n", "aa", "x", /more than once/);
  check(
    "refuses a tail with two places",
    "a\nb\n}\nc\n}\n",
    "a\n[upto]\n}",
    "",
    /after \[upto\] matches more/,
  );
  check("refuses a near miss, and shows the real lines", CODE, "\tb();", "x", /not found.*3 {5}b\(\);/s);
  check("refuses an empty old", CODE, "", "x", /empty/);

  it("never lets [upto] skip a change that the model has not seen", async () => {
    const { file, model } = await afterReading(CODE, "replace");
    file.text = CODE.replace("b()", "typed()");
    assert.match(await model.refused("edit", { path, old: "f() {\n[upto]\n}", new: "" }), /typed/);
  });
});

describe("a call that is still being sampled", () => {
  it("is stopped as soon as a bad header is complete, and no sooner", async () => {
    const { model } = await afterReading(SAMPLE);
    assert.equal(await model.validatePartial("edit", { path, changes: `@${COUNT}+\n` }), undefined);
    assert.equal(await model.validatePartial("edit", { path, changes: `@${COUNT}+\nx\n@3:z` }), undefined);
    const verdict = await model.validatePartial("edit", { path, changes: `@${COUNT}+\nx\n@3:zz\n` });
    assert.match(verdict.text, /@3:zz.*3:ns/s);
  });

  it("is not judged by a checksum that is still being written", async () => {
    const { model } = await afterReading(SAMPLE, "crc");
    assert.equal(await model.validatePartial("edit", { path, changes: "@1\n", crc: "12" }), undefined);
  });

  it("is stopped at an old checksum", async () => {
    const { model } = await afterReading(SAMPLE, "crc");
    assert.match(
      (await model.validatePartial("edit", { path, crc: "1234abcd", changes: "@1\n" })).text,
      /crc/,
    );
  });

  it("is stopped once old is complete and not there", async () => {
    const { model } = await afterReading(SAMPLE, "replace");
    assert.equal(await model.validatePartial("edit", { path, old: "count\n" }), undefined);
    assert.match(
      (await model.validatePartial("edit", { path, old: "count\n", new: "x\n" })).text,
      /not found/,
    );
  });

  it("is stopped at the first line written over a file that was not read", async () => {
    const model = new Caller(new MemoryWorkspace(SAMPLE));
    assert.match((await model.validatePartial("write", { path, content: "x\n" })).text, /not read/);
  });
});
