import assert from "node:assert/strict";
import fs from "node:fs";
import { basename, join } from "node:path";
import { DiskAdapter } from "../../extension/workspace/disk-adapter.ts";
import { TrackedPaths } from "../../extension/workspace/git-files.ts";
import { Scratch } from "../tools/scratch.ts";
import { WatchedFolder } from "../tools/watched-folder.ts";

describe("the copy of a workspace", () => {
  let scratch, project, opened;
  const open = (home = scratch.home, folders = [scratch.folder]) =>
    opened[opened.push(new WatchedFolder(scratch.folder, home, new DiskAdapter(folders))) - 1];
  beforeEach(() => {
    [scratch, opened] = [new Scratch(), []];
    project = open();
  });
  afterEach(() => Promise.all(opened.map((each) => each.close())).finally(() => scratch.remove()));
  const create = (names) => names.split(/\s+/).forEach((name) => project.write(name, `${name}\n`));
  const ignore = (patterns, folder = ".") =>
    project.write(`${folder}/.gitignore`, patterns.replaceAll(" ", "\n"));
  const storedFiles = () =>
    fs
      .readdirSync(join(scratch.home, "snapshots"), { recursive: true })
      .map((name) => join(scratch.home, "snapshots", name));
  const makeSparse = (name, mebibytes) => {
    project.write(name, "");
    fs.truncateSync(project.path(name), mebibytes * 2 ** 20);
  };

  it("leaves build output and caches writable and out of the review, and protects other ignored files", async () => {
    ignore("/dist target/ out/* *.o *.log app data/ *.db .env .venv");
    const output = `dist/a.js sub/target/a out/a main.o x.log node_modules/p/i.js __pycache__/a.pyc tagged/a`;
    create(`${output} tagged/CACHEDIR.TAG src/build/a.ts src/build/b.db data/a.log .env
      .venv/pyvenv.cfg .venv/CACHEDIR.TAG`);
    fs.writeFileSync(project.path("app"), "\x7fELF", { mode: 0o755 });
    makeSparse("video.mp4", 51);
    assert.deepEqual(await project.notCopied(), [".env", ".venv", "data", "src/build/b.db", "video.mp4"]);
    const result = await project.run(`rm ${output} app src/build/a.ts; mkdir -p target/x; echo > new.o`);
    assert.deepEqual(result, { changed: ["src/build/a.ts"], lost: [], reverted: [] });
  });

  it("protects output that is too large to copy, unless a build is sure to have made it", async () => {
    ignore("out build target *.so *.log");
    create("out/a build/CMakeCache.txt target/a pom.xml lib.so run.log");
    assert.deepEqual(await project.notCopied(), []);
    await project.restart(() => fs.rmSync(join(scratch.home, "snapshots"), { recursive: true }));
    for (let index = 0; index < 22; index++)
      for (const folder of ["out", "build", "target"]) makeSparse(`${folder}/${index}`, 49);
    assert.deepEqual(await project.notCopied(), ["out"]);
    for (const name of ["lib.so", "run.log"]) makeSparse(name, 51);
    assert.deepEqual(await project.notCopied(), ["out", "run.log"]);
  });

  it("gives up the copy of the largest output once builds have outgrown the limit", async () => {
    ignore("out bin");
    create("out/a bin/deploy.sh");
    assert.deepEqual(await project.notCopied(), []);
    for (let index = 0; index < 20_000; index++)
      fs.linkSync(project.path("out/a"), project.path(`out/${index}`));
    await project.notCopied();
    assert.deepEqual(await project.notCopied(), ["out"]);
  });

  it("lets a program be built and cleaned twice", async () => {
    ignore("*.o *.d hello");
    project.write("hello.c", "int main(void) { return 0; }\n");
    const build = "cc -MMD -c hello.c; cc -o hello hello.o";
    project.shell(build);
    for (const command of [build, "rm hello hello.[od]", build, build]) {
      assert.deepEqual(await project.notCopied(), []);
      assert.deepEqual((await project.run(command)).changed, []);
    }
  });

  it("follows nested ignore files, and those above the workspace", async () => {
    project.shell("git init -q ..; echo '*.outer' > ../.gitignore; echo '*.info' >> ../.git/info/exclude");
    ignore("data *.db");
    ignore("!data !keep.db /local", "sub");
    create("data/a sub/data/a sub/data/b.db sub/keep.db sub/local local a.outer a.info");
    assert.deepEqual(await project.notCopied(), ["a.info", "a.outer", "data", "sub/data/b.db", "sub/local"]);
    ignore("project", "..");
    assert.deepEqual(await project.notCopied(), ["data", "sub/data/b.db", "sub/local"]);
  });

  it("holds what git tracks despite a rule, in submodules and nested repositories too", async () => {
    project.shell(
      `git init -q ../lib; cd ../lib; echo '*.db' > .gitignore; echo > a.db; git add -f .; git commit -qm a`,
    );
    ignore("dist data *.txt");
    create("dist/kept.js dist/built.js data/kept data/mine nested/a.txt");
    project.shell("git init -q; git init -q nested; git submodule -q add ../lib; echo > lib/b.db");
    assert.deepEqual(await project.notCopied(), ["data", "lib/b.db"]);
    project.shell("git add -f dist/kept.js data/kept");
    assert.deepEqual(await project.notCopied(), ["data/mine", "lib/b.db"]);
    const { changed, lost } = await project.run("rm -r dist data/kept nested/a.txt lib/a.db");
    assert.deepEqual([changed, lost], [["data/kept", "dist/kept.js", "lib/a.db", "nested/a.txt"], []]);
  });

  for (const [format, setup] of Object.entries({
    "version 3": "git init -q; git add -N .",
    "version 4": "git init -q; git add .; git update-index --index-version 4",
    split: "git init -q; git add .; git update-index --split-index",
    "SHA-256": "git init -q --object-format=sha256; git add .",
  }))
    it(`reads the tracked paths from a ${format} index`, () => {
      const names = ["a", "a-b", "b.c", "b/c", `b/${"x".repeat(200)}`, "é/😀", "z"];
      create(names.join(" "));
      project.shell(setup);
      const tracked = new TrackedPaths(project.folder);
      assert.deepEqual(
        [...names, "b", "é", "b/x", "a-", "c"].filter((name) => tracked.covers(name)),
        [...names, "b", "é"],
      );
    });

  it("still holds a file that the same command adds to the ignore rules", async () => {
    create("notes/a");
    const before = project.tree();
    await project.run("echo notes > .gitignore; echo more >> notes/a");
    assert.deepEqual(await project.notCopied(), ["notes"]);
    await project.assertReversible(before);
  });

  it("keeps the ignored files that commands create writable, also in a later process", async () => {
    ignore("*.db data .venv");
    await project.run("echo 1 > test.db; mkdir data .venv; echo > data/a; echo > .venv/pyvenv.cfg");
    assert.deepEqual(await project.pending(), []);
    await project.restart(() => create("mine.db"));
    assert.deepEqual(await project.notCopied(), ["mine.db"]);
    const before = project.tree();
    await project.run("echo 2 > test.db; rm -r data");
    await project.assertReversible(before);
  });

  it("protects a large file of a command's once the user has changed it", async () => {
    await project.run("dd if=/dev/null of=big bs=1048576 seek=60");
    assert.deepEqual(await project.notCopied(), []);
    project.shell("echo mine >> big");
    assert.deepEqual(await project.notCopied(), ["big"]);
  });

  it("protects a folder with a name in it that is not UTF-8", async function () {
    // The file systems of macOS refuse such names.
    if (process.platform === "darwin") this.skip();
    project.shell("mkdir d; echo > d/$'\\351'");
    assert.deepEqual(await project.notCopied(), ["d"]);
  });

  it("copies small ignored files if there are too many to protect, and gives up on large ones", async () => {
    ignore("*.tmp");
    for (let index = 0; index < 501; index++) create(`${index}.tmp`);
    assert.deepEqual(await project.notCopied(), []);
    assert.deepEqual((await project.run("rm 7.tmp")).lost, []);
    for (let index = 0; index < 501; index++) makeSparse(`large-${index}.tmp`, 2);
    await assert.rejects(project.watch(), /more than 500 large or ignored files/);
  });

  it("is refused beyond its size limit, or if it cannot be stored", async () => {
    fs.writeFileSync(join(scratch.root, "file"), "");
    await assert.rejects(
      open(join(scratch.root, "file")).watch(),
      /No copy of the workspace could be stored/,
    );
    for (let index = 0; index < 90; index++) makeSparse(`videos/${index}`, 49);
    await assert.rejects(project.watch(), /more than 4 GiB of files.*\.gitignore/);
    assert.deepEqual(storedFiles(), []);
  });

  it("finds matching paths, in ignored data too, but not in caches or virtual environments", async () => {
    ignore("data .venv dist");
    create(`a.pem data/deep/key.pem .venv/pyvenv.cfg .venv/ca.pem dist/b.pem node_modules/c.pem
      .git/d.pem sub/.git keys.pem/e.pem`);
    const matcher = { key: "pem", matches: (path) => /\.(pem|git)$/.test(basename(path)) };
    const find = async () => {
      const watch = await project.watch();
      watch.dispose();
      return project.names(watch.find(matcher));
    };
    assert.deepEqual(await find(), [".git", "a.pem", "data/deep/key.pem", "keys.pem", "sub/.git"]);
    project.shell("mv a.pem data/new.pem; rm -r sub keys.pem");
    assert.deepEqual(await find(), [".git", "data/deep/key.pem", "data/new.pem"]);
  });

  it("covers several folders, one of them inside an ignored folder of another, but not the data folder", async () => {
    ignore("vendor");
    create("a vendor/lib/b vendor/other ../second/c");
    project = open(project.path("state"), [
      scratch.folder,
      project.path("vendor/lib"),
      project.path("../second"),
    ]);
    assert.deepEqual(await project.notCopied(), ["state", "vendor/other"]);
    assert.deepEqual((await project.run("rm a vendor/lib/b ../second/c")).changed, [
      "../second/c",
      "a",
      "vendor/lib/b",
    ]);
    assert.deepEqual([await project.undo(), project.read("../second/c")], [[], "../second/c\n"]);
  });

  it("sees every change among thousands of files", async () => {
    for (let index = 0; index < 3100; index++) create(`d${index % 30}/${index}`);
    for (const name of ["d1/1", "d2/2"]) {
      const rewrite = `cp -p ${name} t; printf X 1<> ${name}; touch -r t ${name}; rm t`;
      const { changed } = await project.run(`${rewrite}; echo >> d0/new`);
      assert.deepEqual(changed, ["d0/new", name]);
    }
  });

  it("is only for its owner, and a later process copies nothing again", async () => {
    create("a b/c");
    await project.notCopied();
    await project.restart();
    await project.notCopied();
    const packs = storedFiles().filter((path) => basename(path).startsWith("pack."));
    assert.equal(
      packs.reduce((sum, path) => sum + fs.statSync(path).size, 0),
      "a\nb/c\n".length,
    );
    assert.deepEqual(
      storedFiles().filter((path) => fs.statSync(path).mode & 0o077),
      [],
    );
  });

  it("survives another process that prunes it, and a damaged index", async () => {
    create("a");
    const [before, watch] = [project.tree(), await project.watch()];
    for (const path of storedFiles().filter((each) => fs.statSync(each).isFile()))
      if (path.endsWith(".jsonl")) fs.truncateSync(path, 150);
      else fs.rmSync(path);
    assert.deepEqual(await open().notCopied(), []);
    project.shell("echo new > a");
    await project.record(watch);
    await project.assertReversible(before);
  });

  it("frees the room of old versions", async () => {
    for (let version = 0; version < 12; version++) {
      project.write("a.bin", Buffer.alloc(8 * 2 ** 20, version));
      await project.notCopied();
    }
    assert.ok(storedFiles().reduce((sum, path) => sum + fs.statSync(path).size, 0) < 60 * 2 ** 20);
    const before = project.tree();
    await project.run("rm a.bin");
    assert.deepEqual([await project.undo(), project.tree()], [[], before]);
  });
});
