import assert from "node:assert/strict";
import fc from "fast-check";
import { parseReference, settledLength, toHtml } from "../../webview/markdown/render.ts";

describe("the panel's Markdown", () => {
  const staysText = {
    "raw HTML": '<img src="x" onerror="go()"><script>go()</script>',
    "a command link": "[run](command:workbench.action.reloadWindow)",
    "a command link in capitals": "<COMMAND:workbench.action.reloadWindow>",
    "a script link": "[run](javascript:go())",
    "an editor link": "[run](vscode://publisher.extension/do)",
    "a link without a scheme": "[run](//example.com/a)",
    "a link by reference": "[run][1]\n\n[1]: command:workbench.action.reloadWindow",
  };
  for (const [what, text] of Object.entries(staysText)) {
    it(`leaves ${what} as text`, () => {
      assert.doesNotMatch(toHtml(text), /<(?!\/?p>)/);
    });
  }

  it("escapes code, whatever its language is called", () => {
    for (const language of ["html", '"><b>', ""]) {
      assert.doesNotMatch(toHtml(`\`\`\`${language}\n</code><b>\n\`\`\``), /<b>/);
    }
  });

  it("shows an image as a link that nothing fetches", () => {
    const html = toHtml("![chart](https://example.com/a.png)");
    assert.doesNotMatch(html, /<img/);
    assert.match(html, /<a href="https:\/\/example.com\/a.png"/);
  });

  it("links to files, and not to code that has a dot in it", () => {
    const linked = (text) => /data-file="(.*?)"/.exec(toHtml(text))?.[1];
    assert.equal(linked("`src/a.ts:12`"), "src/a.ts:12");
    assert.equal(linked("`main.py`"), "main.py");
    assert.equal(linked("[the loop](src/größe.ts#L3-L9)"), "src/größe.ts#L3-L9");
    assert.equal(linked("[notes](<my notes.md>)"), "my notes.md");
    for (const code of ["console.log", "a / b", "1.5", "items.map(f)"])
      assert.equal(linked(`\`${code}\``), undefined);
  });

  it("reads the lines of a reference", () => {
    assert.deepEqual(parseReference("a.ts#L3-L9"), { path: "a.ts", line: 3, lastLine: 9 });
    assert.deepEqual(parseReference("a.ts:3:14"), { path: "a.ts", line: 3, lastLine: undefined });
  });

  it("settles only blocks that the rest of the reply cannot change", () => {
    const line = fc.constantFrom(
      "",
      "",
      "words",
      "# Title",
      "- item",
      "  more",
      "1. one",
      "```",
      "> quote",
      "===",
      "a | b",
      "--|--",
      "    code",
    );
    fc.assert(
      fc.property(fc.array(line, { size: "medium" }), fc.nat(), (lines, cut) => {
        const text = lines.join("\n");
        const settled = settledLength(text.slice(0, cut % (text.length + 1)));
        assert.equal(toHtml(text.slice(0, settled)) + toHtml(text.slice(settled)), toHtml(text));
      }),
      { seed: 1, numRuns: 1000 },
    );
    assert.equal(settledLength("one\n\ntwo\nthr"), "one\n\n".length);
  });
});
