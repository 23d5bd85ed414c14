import assert from "node:assert/strict";
import { editorLanguage } from "../../extension/editor/language/services.ts";
import { anchor, Caller } from "../tools/caller.ts";
import { Desk } from "../tools/desk.ts";

const SHAPES = `export class Square {
  side = 1;
  area(): number {
    const local = this.side;
    return local * local;
  }
}

export function total(squares: Square[]): number {
  return squares.reduce((sum, square) => sum + square.area(), 0);
}
`;
const USE =
  '\ufeffimport { Square, total } from "./shapes";\r\n\r\nconst subtotal = total([new Square()]);\nconsole.log("😀", subtotal, total([]));\r\n';
const LONG = Array.from(
  { length: 40 },
  (_, index) => `export function step${index}() {\n${"  void 0;\n".repeat(18)}}\n`,
).join("");

describe("the language tools, on TypeScript,", () => {
  let desk, model;
  before(() => {
    desk = new Desk();
    model = new Caller(desk.review.workspace, "tag", "session", editorLanguage);
    desk.write("tsconfig.json", '{"compilerOptions": {"strict": true}, "include": ["*", ".secrets/*"]}');
    desk.write("shapes.ts", SHAPES);
    desk.write("use.ts", USE);
    desk.write("long.ts", LONG);
    desk.write("broken.ts", 'export const count: number = "one";\n');
    desk.write(
      ".secrets/key.ts",
      'import { Square } from "../shapes";\nexport const key = [new Square(), "hush"];\n',
    );
    // Enough for the project to take a while to load.
    for (let index = 0; index < 300; index++) desk.write(`filler${index}.ts`, LONG);
    desk.write("notes.txt", "plain\n");
  });
  after(() => desk.close());

  const read = (path) => desk.read(path);
  const call = async (name, { path, ...rest }) => {
    const { text } = await model.call(name, { ...rest, ...(path && { path: desk.path(path) }) });
    return text.replace(/test-\d+\//g, "");
  };
  const bare = (text) => text.replace(/^(\d+):\w\w /gm, "$1 ");

  it("finds references in files that were never opened, from a cold start", async () => {
    assert.equal(
      bare(await call("references", { path: "use.ts", line: 3, symbol: "total" })).replace(
        /^(\d+) .*/gm,
        "$1",
      ),
      "shapes.ts\n9\nuse.ts\n1\n3\n4",
    );
  });

  it("shows a definition with the lines around it", async () => {
    const text = await call("definition", { path: "shapes.ts", line: 10, symbol: "square.area" });
    assert.match(bare(text), /^shapes\.ts\n1 .*\n2 .*\n3 {3}area\(\): number \{\n/);
  });

  it("shows no text of a file that would ask", async () => {
    const text = await call("references", { path: "shapes.ts", line: 1, symbol: "Square" });
    assert.match(text, /^\.secrets\/key\.ts, line 1, 2$/m);
    assert.doesNotMatch(text, /hush/);
  });

  it("says where a symbol is when the line is wrong", async () => {
    const text = await call("definition", { path: "shapes.ts", line: 7, symbol: "total" });
    assert.equal(text, "total is not on line 7 of shapes.ts, but it is on line 9.");
  });

  it("outlines a file without its fields and locals", async () => {
    assert.equal(
      bare(await call("outline", { path: "shapes.ts" })),
      "shapes.ts\n1 export class Square {\n3   area(): number {\n9 export function total(squares: Square[]): number {",
    );
    assert.match(await call("outline", { path: "notes.txt" }), /^No outline/);
  });

  it("gives a window and an outline on the first read of a long file, and its anchors can be edited", async () => {
    const text = await call("read", { path: "long.ts" });
    assert.match(text, /\[lines 1-30 of 800; more continues\]\n\[outline of the rest\]\n41:/);
    assert.equal(text.split("\n").length, 30 + 2 + 38);
    const changes = `@${anchor(781, "export function step39() {")}\nexport function last() {`;
    assert.match(await call("edit", { path: "long.ts", changes }), /^Edited long\.ts/);
  });

  it("reports the errors of a file that was not open", async () => {
    const expected = "broken.ts:1 error: Type 'string' is not assignable to type 'number'.";
    assert.equal(await call("diagnostics", { path: "broken.ts" }), expected);
    assert.equal(await call("diagnostics", {}), expected);
  });

  it("renames across files, changes no other byte, and leaves it to be reviewed", async () => {
    const text = await call("rename", { path: "shapes.ts", line: 9, symbol: "total", to: "sumOf" });
    assert.deepEqual(text.split("\n").sort(), ["Edited shapes.ts (+1 -1)", "Edited use.ts (+3 -3)"]);
    assert.equal(read("use.ts"), USE.replace(/\btotal\b/g, "sumOf"));
    await desk.review.reject();
    assert.deepEqual([read("shapes.ts"), read("use.ts")], [SHAPES, USE]);
  });

  it("renames nowhere if one of the files would ask and is refused", async () => {
    assert.match(
      await call("rename", { path: "shapes.ts", line: 1, symbol: "Square", to: "Box" }),
      /^Refused/,
    );
    assert.deepEqual([read("shapes.ts"), read("use.ts")], [SHAPES, USE]);
  });

  it("says what cannot be renamed", async () => {
    assert.match(
      await call("rename", { path: "use.ts", line: 4, symbol: "console", to: "out" }),
      /cannot rename/i,
    );
    assert.match(
      await call("rename", { path: "notes.txt", line: 1, symbol: "plain", to: "x" }),
      /cannot rename/i,
    );
  });
});
