import assert from "node:assert/strict";
import fs from "node:fs";
import * as vscode from "vscode";
import { anchor, numberedLines, replacing } from "../tools/caller.ts";
import { Desk } from "../tools/desk.ts";
import { becomes } from "../tools/eventually.ts";
import { SAVED_FILES, shiftJisFile } from "../tools/saved-files.ts";

describe("the editor's workspace", () => {
  let desk;
  beforeEach(() => {
    desk = new Desk();
    desk.write("a.txt", numberedLines(9));
  });
  afterEach(() => desk.close());
  const bytesOf = (name) => fs.readFileSync(desk.path(name));
  const firstLine = (old, line) => `@${anchor(1, old)}\n${line}`;

  for (const [kind, bytesWith] of Object.entries(SAVED_FILES)) {
    it(`changes no other byte of a file with ${kind}, and Reject gives the original back`, async () => {
      desk.write("b.txt", bytesWith("one"));
      await desk.edit("b.txt", firstLine("one", "två"));
      await desk.edit("b.txt", firstLine("två", "three"));
      assert.deepEqual(bytesOf("b.txt"), bytesWith("three"));
      await desk.review.reject();
      assert.deepEqual(bytesOf("b.txt"), bytesWith("one"));
    });
  }

  it("edits Shift-JIS only when the editor is set to it, and only with what it can hold", async () => {
    desk.write("wrong.txt", shiftJisFile("one"));
    await assert.rejects(desk.edit("wrong.txt", firstLine("one", "two")), /not valid utf8.*files\.encoding/);
    assert.deepEqual(bytesOf("wrong.txt"), shiftJisFile("one"));

    await desk.configure({ "files.encoding": "shiftjis" });
    desk.write("b.txt", shiftJisFile("one"));
    assert.match(await desk.model.must("read", { path: desk.path("b.txt") }), /日本語/);
    assert.match(
      await desk.model.must("search", { query: "本", path: desk.folder, glob: "b.txt" }),
      /2:.. 日本語/,
    );
    await assert.rejects(
      desk.edit("b.txt", firstLine("one", "😀")),
      /"😀" cannot be written in shiftjis.*files\.encoding/,
    );
    await desk.edit("b.txt", firstLine("one", "two"));
    assert.deepEqual(bytesOf("b.txt"), shiftJisFile("two"));
  });

  it("refuses a binary file", async () => {
    desk.write("b.bin", Buffer.from([1, 0, 0, 2, 0, 0, 0, 3]));
    assert.match(await desk.model.refused("read", { path: desk.path("b.bin") }), /binary/);
  });

  it("keeps the mode and links, and edits the buffer that was opened through a link", async () => {
    fs.chmodSync(desk.path("a.txt"), 0o751);
    fs.linkSync(desk.path("a.txt"), desk.path("hard.txt"));
    fs.symlinkSync("a.txt", desk.path("soft.txt"));
    const { document } = await desk.open("soft.txt");
    await desk.edit("a.txt", replacing(1, "x"));
    assert.deepEqual([document.lineAt(0).text, desk.read("hard.txt")[0]], ["x", "x"]);
    assert.deepEqual(
      [fs.statSync(desk.path("a.txt")).mode & 0o777, fs.readlinkSync(desk.path("soft.txt"))],
      [0o751, "a.txt"],
    );
  });

  it("reads, searches and edits unsaved text, and leaves it unsaved", async () => {
    await desk.type("a.txt", 1, "typed\n");
    const search = (input) => desk.model.must("search", { query: "typed", path: desk.folder, ...input });
    assert.match(await search({}), /a\.txt\n1:.. typed$/);
    assert.equal(await search({ glob: "*.md" }), "No matches.");
    assert.match(await desk.edit("a.txt", `@${anchor(3, "line 2")}\nx`), /unsaved changes/);
    const { document } = await desk.open("a.txt");
    assert.ok(document.isDirty && document.getText().startsWith("typed\nline 1\nx\n"));
    assert.equal(desk.read("a.txt"), numberedLines(9));
  });

  it("neither deletes nor moves a file with unsaved changes", async () => {
    await desk.type("a.txt", 1, "typed");
    const path = desk.path("a.txt");
    assert.match(await desk.model.refused("delete", { path }), /unsaved/);
    assert.match(await desk.model.refused("move", { path, to: desk.path("b.txt") }), /unsaved/);
  });

  it("keeps a change of the same size that the buffer has yet to see", async () => {
    await desk.open("a.txt");
    await desk.model.must("read", { path: desk.path("a.txt") });
    desk.write("a.txt", numberedLines(9).replace("line 9", "LINE 9"));
    await desk.model.must("edit", { path: desk.path("a.txt"), changes: replacing(1, "x") });
    assert.equal(desk.read("a.txt"), numberedLines(9).replace("line 9", "LINE 9").replace("line 1", "x"));
  });

  it("lands edits that arrive together", async () => {
    await desk.model.must("read", { path: desk.path("a.txt") });
    const edit = (line) =>
      desk.model.must("edit", { path: desk.path("a.txt"), changes: replacing(line, "x", `y${line}`) });
    await Promise.all([2, 5, 8].map(edit));
    assert.equal(desk.read("a.txt"), numberedLines(9).replace(/line ([258])/g, "x\ny$1"));
  });

  describe("with tidying on save", () => {
    const UNTIDY = "one\ntwo  \nthree";
    const trim = (document) => [vscode.TextEdit.replace(document.lineAt(1).range, "two")];
    const check = async () => {
      desk.write("b.txt", UNTIDY);
      const { document } = await desk.open("b.txt");
      await desk.edit("b.txt", firstLine("one", "1"));
      assert.deepEqual(
        [desk.read("b.txt"), document.getText(), document.isDirty],
        ["1\ntwo  \nthree", "1\ntwo  \nthree", false],
      );
      await desk.review.reject();
      assert.deepEqual([desk.read("b.txt"), document.getText(), document.isDirty], [UNTIDY, UNTIDY, false]);
    };

    it("keeps other lines from a formatter and from auto-save", async () => {
      desk.disposeOnClose(
        vscode.languages.registerDocumentFormattingEditProvider("plaintext", {
          provideDocumentFormattingEdits: trim,
        }),
      );
      await desk.configure({
        "editor.formatOnSave": true,
        "files.insertFinalNewline": true,
        "files.autoSave": "afterDelay",
        "files.autoSaveDelay": 1,
      });
      await check();
    });

    it("keeps them from an extension that no setting tells of", async () => {
      desk.disposeOnClose(
        vscode.workspace.onWillSaveTextDocument((event) =>
          event.waitUntil(Promise.resolve(trim(event.document))),
        ),
      );
      await check();
    });
  });

  describe("when the editor's save fails", () => {
    // The editor refuses to save over a file that has changed, so what is written here stays on the disk.
    const editWhileDiskGets = async (text) => {
      desk.disposeOnClose(vscode.workspace.onWillSaveTextDocument(() => desk.write("a.txt", text)));
      await desk.open("a.txt");
      await desk.model.must("read", { path: desk.path("a.txt") });
      return desk.model.call("edit", { path: desk.path("a.txt"), changes: replacing(1, "x") });
    };

    it("makes a half-written file whole again, and stops the turn", async () => {
      const { text, fatal } = await editWhileDiskGets("x\nline 2\nli");
      assert.match(text, /could not be saved/);
      const { document } = await desk.open("a.txt");
      assert.deepEqual(
        [fatal, desk.read("a.txt"), document.getText()],
        [true, numberedLines(9), numberedLines(9)],
      );
    });

    it("leaves what another program wrote in that moment", async () => {
      assert.match((await editWhileDiskGets("theirs")).text, /not saved/);
      assert.equal(desk.read("a.txt"), "theirs");
    });
  });

  it("saves exactly with auto-save alone", async () => {
    await desk.configure({ "files.autoSave": "afterDelay", "files.autoSaveDelay": 1 });
    await desk.open("a.txt");
    await desk.edit("a.txt", replacing(1, "x"));
    await desk.review.reject();
    assert.equal(desk.read("a.txt"), numberedLines(9));
  });

  for (const formatOnSave of [false, true]) {
    it(`makes a 200-line edit one undo step${formatOnSave ? ", when it writes the bytes itself" : ""}`, async () => {
      await desk.configure({ "editor.formatOnSave": formatOnSave });
      const { document } = await desk.open("a.txt");
      const lines = Array.from({ length: 100 }, (_, index) => `new ${index}`);
      await desk.edit("a.txt", `${replacing(2, ...lines)}\n${replacing(8, ...lines)}`);
      await vscode.commands.executeCommand("undo");
      await becomes(() => document.getText(), numberedLines(9));
    });
  }

  it("leaves the focus and the cursor where they are", async () => {
    desk.write("b.txt", numberedLines(9));
    const editor = await desk.open("b.txt");
    editor.selection = new vscode.Selection(4, 0, 4, 0);
    await desk.edit("a.txt", replacing(1, "x"));
    await desk.model.must("write", { path: desk.path("c.txt"), content: "new" });
    await desk.edit("b.txt", `@${anchor(4, "line 4")}+\nx`);
    assert.equal(vscode.window.activeTextEditor, editor);
    await becomes(() => [editor.selection.isEmpty, editor.selection.active.line], [true, 5]);
  });

  it("refuses a file that is read-only in its editor, and the turn can go on", async () => {
    const { document } = await desk.open("a.txt");
    await vscode.commands.executeCommand("workbench.action.files.setActiveEditorReadonlyInSession");
    await desk.model.must("read", { path: desk.path("a.txt") });
    const refusal = await desk.model.call("edit", { path: desk.path("a.txt"), changes: replacing(1, "x") });
    assert.deepEqual(refusal, { text: "a.txt is read-only in the editor.", failed: true, fatal: false });
    assert.deepEqual([desk.read("a.txt"), document.getText()], [numberedLines(9), numberedLines(9)]);
  });

  it("refuses a file that the settings make read-only, also where it would write the bytes itself", async () => {
    await desk.configure({
      "editor.formatOnSave": true,
      "files.readonlyInclude": { "test-*/*.txt": true },
      "files.readonlyExclude": { "**/b.txt": true },
    });
    await assert.rejects(desk.edit("a.txt", replacing(1, "x")), /read-only.*files\.readonlyInclude/);
    assert.match(await desk.model.refused("delete", { path: desk.path("a.txt") }), /read-only/);
    assert.equal(desk.read("a.txt"), numberedLines(9));
    await desk.model.must("write", { path: desk.path("b.txt"), content: "b" });
  });

  describe("after an edit", () => {
    const errorsBecome = (count) =>
      becomes(() => vscode.languages.getDiagnostics(vscode.Uri.file(desk.path("a.json"))).length, count);
    const breakLine2 = async () => {
      await assert.rejects(desk.edit("a.json", `@${anchor(2, '"a": 1,')}\n"z": 0,\n"a": ,`), /@again/);
      await desk.model.must("edit", { path: desk.path("a.json"), changes: "@again" });
    };
    beforeEach(async () => {
      desk.write("a.json", '{\n"a": 1,\n"b": 2\n"c": 3\n}\n');
      await desk.open("a.json");
      await errorsBecome(1);
    });

    it("tells once of the errors that it brings, and of no old ones", async () => {
      await breakLine2();
      await errorsBecome(2);
      assert.match(await desk.feedback(), /^New errors in \S*a\.json:\nline 3: Value expected$/);
      assert.deepEqual(await desk.review.workspace.takeErrors(desk.model.origin), []);
    });

    it("tells of them also if another edit came first", async () => {
      await breakLine2();
      await errorsBecome(2);
      await desk.edit("a.json", `@${anchor(5, '"c": 3')}\n"c": 4`);
      assert.match(
        (await desk.review.workspace.takeErrors(desk.model.origin)).join(),
        /line 3: Value expected$/,
      );
    });

    it("does not hold up a later turn with them, but reports them before its next request", async () => {
      await breakLine2();
      await errorsBecome(2);
      assert.deepEqual(await desk.review.workspace.takeErrors({ session: "session", turn: "later" }), []);
      assert.match(await desk.feedback(), /line 3: Value expected$/);
    });
  });

  it("works in every folder of the workspace", async () => {
    await desk.model.must("write", { path: "second/new.txt", content: numberedLines(2) });
    await desk.model.must("edit", { path: "second/new.txt", changes: replacing(2, "x") });
    const { uri } = vscode.workspace.workspaceFolders[1];
    assert.equal(fs.readFileSync(`${uri.fsPath}/new.txt`, "utf8"), "line 1\nx\n");
    assert.deepEqual(
      desk.review.files().map(({ label }) => label),
      ["second/new.txt"],
    );
    await desk.review.reject();
    assert.deepEqual(fs.readdirSync(uri.fsPath), []);
  });
});
