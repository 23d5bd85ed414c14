import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import * as vscode from "vscode";
import { becomes } from "../tools/eventually.ts";
import { Caller, numberedLines, replacing } from "../tools/caller.ts";
import { Desk } from "../tools/desk.ts";

const ORIGINAL = numberedLines(9);
const THREE_HUNKS = [2, 5, 8].map((line) => replacing(line, `new ${line}`)).join("\n");
const withNew = (...lines) =>
  lines.reduce((text, line) => text.replace(`line ${line}`, `new ${line}`), ORIGINAL);

describe("review", () => {
  let desk;
  beforeEach(() => {
    desk = new Desk();
    desk.write("a.txt", ORIGINAL);
  });
  afterEach(() => desk.close());
  const pendingBecomes = (lines, name = "a.txt") => becomes(() => desk.pendingLines(name), lines);
  const command = (name) => vscode.commands.executeCommand(name);
  const kinds = () => desk.review.files().map(({ kind, added, removed }) => `${kind} +${added} -${removed}`);

  it("takes a rejected change off the disk, keeps the accepted ones, and tells the model once", async () => {
    await desk.edit("a.txt", THREE_HUNKS);
    assert.deepEqual([desk.read("a.txt"), kinds()], [withNew(2, 5, 8), ["edited +3 -3"]]);
    await desk.decide("accept", "a.txt", 2);
    await desk.decide("accept", "a.txt", 5);
    await desk.decide("reject", "a.txt", 8);
    assert.deepEqual([desk.read("a.txt"), kinds()], [withNew(2, 5), []]);
    assert.match(
      await desk.feedback(),
      /^The user rejected your change to \S*a\.txt at line 8 \(`new 8`\)\.$/,
    );
    assert.equal(await desk.feedback(), "");
  });

  it("outlasts typing, saving, closing and a new window, and Reject keeps the typing", async () => {
    await desk.edit("a.txt", THREE_HUNKS);
    await desk.type("a.txt", 5, "typed\n");
    await command("workbench.action.files.save");
    await command("workbench.action.closeAllEditors");
    await desk.restart(() => fs.appendFileSync(desk.path("a.txt"), "by another program\n"));
    await pendingBecomes([2, 6, 9]);
    await desk.review.reject();
    assert.equal(desk.read("a.txt"), `${ORIGINAL.replace("line 5", "typed\nline 5")}by another program\n`);
  });

  it("follows undo and redo, of the edit and of a rejection", async () => {
    await desk.open("a.txt");
    await desk.edit("a.txt", THREE_HUNKS);
    await command("undo");
    await pendingBecomes([]);
    assert.match(await desk.feedback(), /rejected/);
    await command("redo");
    await pendingBecomes([2, 5, 8]);
    assert.match(await desk.feedback(), /restored/);
    await desk.decide("reject", "a.txt", 5);
    await command("undo");
    await pendingBecomes([2, 5, 8]);
  });

  it("does not save the user's typing on Reject, and is pending again if they drop it", async () => {
    await desk.edit("a.txt", THREE_HUNKS);
    await desk.type("a.txt", 1, "typed\n");
    await desk.decide("reject", "a.txt", 3);
    assert.equal(desk.read("a.txt"), withNew(2, 5, 8));
    await command("workbench.action.revertAndCloseActiveEditor");
    await pendingBecomes([2, 5, 8]);
  });

  it("is shared by two sessions, and each hears of its own changes", async () => {
    await desk.edit("a.txt", replacing(2, "new 2"));
    await desk.edit("a.txt", replacing(8, "new 8"), new Caller(desk.review.workspace, "tag", "other"));
    await desk.review.reject();
    assert.equal(desk.read("a.txt"), ORIGINAL);
    assert.match(await desk.feedback(), /at line 2 \(`new 2`\)\.$/);
    assert.match(await desk.feedback("other"), /at line 8 \(`new 8`\)\.$/);
  });

  it("follows a file that the user renames", async () => {
    await desk.edit("a.txt", THREE_HUNKS);
    const rename = new vscode.WorkspaceEdit();
    rename.renameFile(vscode.Uri.file(desk.path("a.txt")), vscode.Uri.file(desk.path("b.txt")));
    await vscode.workspace.applyEdit(rename);
    await pendingBecomes([2, 5, 8], "b.txt");
  });

  const reshape = async () => {
    desk.write("gone.sh", "\ufeffecho\r\n");
    fs.chmodSync(desk.path("gone.sh"), 0o750);
    desk.write("image.png", Buffer.from([0, 0, 1, 0]));
    await desk.model.must("write", { path: desk.path("new/deep/c.txt"), content: "c\n" });
    await desk.model.must("delete", { path: desk.path("gone.sh") });
    await desk.model.must("move", { path: desk.path("image.png"), to: desk.path("logo.png") });
    await desk.edit("a.txt", replacing(2, "new 2"));
    await desk.model.must("move", { path: desk.path("a.txt"), to: desk.path("moved/b.txt") });
    await desk.edit("moved/b.txt", replacing(8, "new 8"));
  };
  const assertAsBefore = () => {
    assert.deepEqual(fs.readdirSync(desk.folder), ["a.txt", "gone.sh", "image.png"]);
    assert.deepEqual([desk.read("a.txt"), desk.read("gone.sh")], [ORIGINAL, "\ufeffecho\r\n"]);
    assert.deepEqual([fs.statSync(desk.path("gone.sh")).mode & 0o777, kinds()], [0o750, []]);
  };

  it("takes back files that were created, deleted and moved", async () => {
    await reshape();
    assert.deepEqual(kinds(), ["deleted +0 -1", "moved +0 -0", "moved +2 -2", "created +1 -0"]);
    await desk.review.reject();
    assertAsBefore();
    assert.match(await desk.feedback(), /deletion of.*new file.*move of/s);
  });

  describe("in a git repository", () => {
    const git = (...args) =>
      execFileSync(
        "git",
        ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", ...args],
        { cwd: desk.folder, stdio: "pipe" },
      );
    const ON_OTHER = ORIGINAL.replace("line 2", "other 2").replace("line 5\n", "");
    beforeEach(() => {
      git("init", "--initial-branch=main");
      git("add", ".");
      git("commit", "-m", "first");
      git("checkout", "-b", "other");
      desk.write("a.txt", ON_OTHER);
      git("commit", "-am", "second");
      git("checkout", "main");
    });

    it("counts what is committed as accepted", async () => {
      await desk.edit("a.txt", replacing(2, "new 2"));
      git("add", ".");
      await desk.edit("a.txt", replacing(8, "new 8"));
      git("commit", "-m", "the first change");
      await pendingBecomes([8]);
      await desk.review.reject();
      assert.equal(desk.read("a.txt"), withNew(2));
    });

    it("never writes into another branch, and is pending again after the stash is popped", async () => {
      await desk.edit("a.txt", `${replacing(2, "new 2")}\n${replacing(5)}`);
      git("stash");
      git("checkout", "other");
      await desk.review.reject();
      assert.equal(desk.read("a.txt"), ON_OTHER);
      git("checkout", "main");
      git("stash", "pop");
      await pendingBecomes([2, 5]);
    });

    it("does not write stashed work of the user's back", async () => {
      desk.write("a.txt", ORIGINAL.replace("line 2", "line 3"));
      await desk.edit("a.txt", replacing(3, "new").replace("@3", "@2"));
      git("stash");
      await desk.review.reject();
      assert.equal(desk.read("a.txt"), ORIGINAL);
    });

    it("notices a checkout that happened while no window was open", async () => {
      await desk.edit("a.txt", THREE_HUNKS);
      await desk.restart(() => [git("stash"), git("checkout", "other")]);
      assert.deepEqual(kinds(), []);
    });

    it("stays pending on a new branch", async () => {
      await desk.edit("a.txt", THREE_HUNKS);
      git("checkout", "-b", "feature");
      await desk.review.reject();
      assert.equal(desk.read("a.txt"), ORIGINAL);
    });
  });

  describe("of a whole turn", () => {
    const state = () => desk.review.turnState(desk.model.origin);

    it("is undone and redone, with files created, deleted and moved", async () => {
      assert.equal(await state(), "unchanged");
      await reshape();
      const pending = kinds();
      await desk.review.undoTurn(desk.model.origin);
      assertAsBefore();
      assert.equal(await state(), "undone");
      assert.match(await desk.feedback(), /^The user undid one turn's changes to [^\n]*$/);

      await desk.review.redoTurn(desk.model.origin);
      assert.deepEqual(
        [desk.read("moved/b.txt"), desk.read("new/deep/c.txt"), await state()],
        [withNew(2, 8), "c\n", "changed"],
      );
      assert.deepEqual(kinds(), pending);
    });

    it("is undone after it was accepted, in a new window, and keeps what came since", async () => {
      const { origin } = desk.model;
      await desk.edit("a.txt", THREE_HUNKS);
      await desk.model.must("write", { path: desk.path("new/c.txt"), content: "c\n" });
      await desk.review.accept();
      await desk.restart();
      desk.write("new/by-hand.txt", "mine");
      desk.write(".git/HEAD", "untouched");
      desk.write("a.txt", `typed\n${withNew(2, 5, 8).replace("new 5", "new 5, retyped")}`);

      await desk.review.undoTurn(origin);
      assert.equal(desk.read("a.txt"), `typed\n${ORIGINAL.replace("line 5", "new 5, retyped")}`);
      assert.deepEqual(
        [fs.readdirSync(desk.path("new")), desk.read(".git/HEAD")],
        [["by-hand.txt"], "untouched"],
      );
      assert.match(await desk.feedback(), /except \S*a\.txt:6 \(edited since\)/);
    });

    it("leaves later turns as they are", async () => {
      const { origin } = desk.model;
      await desk.edit("a.txt", replacing(2, "new 2"));
      desk.model.beginTurn();
      await desk.edit("a.txt", replacing(8, "new 8"));
      await desk.review.undoTurn(origin);
      assert.deepEqual([desk.read("a.txt"), desk.pendingLines("a.txt")], [withNew(8), [8]]);
    });
  });
});
