import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { journalPath, sessionsFolder } from "../../extension/base/data-files.ts";
import { tryLock } from "../../extension/base/lock.ts";
import { Context } from "../../extension/sessions/context.ts";
import { sessionId, titleOf } from "../../extension/sessions/identity.ts";
import { toMarkdown } from "../../extension/sessions/markdown.ts";
import { SessionStore } from "../../extension/sessions/store.ts";

const FIXTURES = join(import.meta.dirname, "..", "fixtures", "journals");
const BEGINNING = {
  title: "hello world",
  created: 1780000000,
  folders: ["/project"],
  editMode: "tag",
  system: "System.",
  tools: [],
};
const texts = ({ entries }) => entries.map(({ text }) => text);
const say = (session, ...words) =>
  session.write(async (writer) => {
    for (const text of words) await writer.append({ role: "user", text });
  });

describe("the session store", () => {
  let home, store;
  beforeEach(() => (store = new SessionStore((home = mkdtempSync(join(tmpdir(), "ds4-"))))));
  afterEach(() => rmSync(home, { recursive: true }));

  it("names a session by its title and time, and takes the next second if that is taken", async () => {
    assert.equal(titleOf("  hello\r\n\tworld "), "hello world");
    const sessions = await Promise.all([store.create(BEGINNING), store.create(BEGINNING)]);
    const expected = ["0725e76a7c29e2c833bef25902ef64d94d59d0ee", sessionId("hello world", 1780000001)];
    assert.deepEqual(sessions.map(({ id }) => id).sort(), expected.sort());
  });

  it("keeps the id through a rename, and opens by a prefix that is clear", async () => {
    const session = await store.create(BEGINNING);
    assert.equal((await store.list())[0].title, "hello world");
    await store.rename(session, "Another\ntitle");
    assert.equal((await store.open("0725E")).title, "Another title");
    assert.deepEqual(
      (await store.list()).map(({ id, title }) => [id, title]),
      [[session.id, "Another title"]],
    );

    cpSync(journalPath(home, session.id), journalPath(home, "0725ffff"));
    await assert.rejects(store.open("0725"), /2 sessions' ids begin with/);
    for (const prefix of ["", "9", "../x"]) await assert.rejects(store.open(prefix), /No session's id/);
  });

  it("opens every journal that a release has written, whole", async () => {
    cpSync(FIXTURES, sessionsFolder(home), { recursive: true });
    const ids = await store.ids();
    assert.ok(ids.length > 0);
    for (const id of ids) {
      const [header, ...records] = readFileSync(journalPath(home, id), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      const session = await store.open(id);
      assert.deepEqual([session.problems, session.header], [[], header]);
      assert.deepEqual(
        session.entries,
        records.filter(({ role }) => role),
      );
      assert.equal(session.title, records.findLast(({ set }) => set?.title)?.set.title ?? header.title);
    }
  });

  it("loses only the torn message, wherever a journal is cut, and goes on after it", async () => {
    const session = await store.create(BEGINNING);
    const path = journalPath(home, session.id);
    const start = readFileSync(path).length;
    const words = ["one", "日本語\n🙂", "three"];
    await say(session, ...words);
    const whole = readFileSync(path);

    const property = fc.asyncProperty(fc.integer({ min: start, max: whole.length }), async (length) => {
      writeFileSync(path, whole.subarray(0, length));
      const finished =
        whole
          .subarray(start, length + 1)
          .toString()
          .split("\n").length - 1;
      await say(await store.open(session.id), "next");
      const reopened = await store.open(session.id);
      assert.deepEqual([texts(reopened), reopened.problems], [[...words.slice(0, finished), "next"], []]);
    });
    await fc.assert(property, { seed: 4, numRuns: 40, examples: [[whole.length - 1], [whole.length - 2]] });
  });

  it("reads past a damaged line, and a journal saved with a BOM and CRLF", async () => {
    const session = await store.create(BEGINNING);
    await say(session, "one", "two", "three");
    const path = journalPath(home, session.id);
    writeFileSync(
      path,
      `\ufeff${readFileSync(path, "utf8").replace('"two"', '"tw').replaceAll("\n", "\r\n")}`,
    );
    const reopened = await store.open(session.id);
    assert.deepEqual(texts(reopened), ["one", "three"]);
    assert.match(reopened.problems.join(), /damaged line/);
  });

  it("names a journal from a later release, and lists the others", async () => {
    await store.create(BEGINNING);
    writeFileSync(journalPath(home, "later"), '{"version":99}\n');
    await assert.rejects(store.open("later"), /newer DS4 Code/);
    assert.deepEqual((await store.list()).map(({ problem }) => problem !== undefined).sort(), [false, true]);
  });

  it("catches up with another window before it writes", async () => {
    const here = await store.create(BEGINNING);
    await say(await store.open(here.id), "there");
    await say(here, "here");
    assert.deepEqual(
      [texts(here), texts(await store.open(here.id))],
      [
        ["there", "here"],
        ["there", "here"],
      ],
    );
  });

  it("lets a turn be renamed, but not joined by another", async () => {
    const session = await store.create(BEGINNING);
    await session.write(async () => {
      await store.rename(session, "Meanwhile");
      await assert.rejects(say(session, "second"), /already at work/);
      await assert.rejects(say(await store.open(session.id), "third"), /another window/);
    });
    assert.equal((await store.open(session.id)).title, "Meanwhile");
  });

  it("forks before a message, and leaves the original as it was", async () => {
    const original = await store.create(BEGINNING);
    await say(original, "one", "two");
    const fork = await store.fork(original, original.entries[1].id);
    await say(fork, "other");
    assert.deepEqual(
      [texts(fork), texts(await store.open(original.id))],
      [
        ["one", "other"],
        ["one", "two"],
      ],
    );
    assert.deepEqual([fork.header.forkedFrom, fork.entries[0].madeIn], [original.id, original.id]);
  });

  it("exports text that has fences inside a longer one", async () => {
    const session = await store.create(BEGINNING);
    await session.write((writer) =>
      writer.append({ role: "tool", callId: "", text: "```js\nx\n```", failed: false }),
    );
    assert.equal(toMarkdown(session), "# hello world\n\nResult:\n\n````\n```js\nx\n```\n````\n");
  });

  it("gives a lock to at most one of many, and takes it from the dead at once", async () => {
    const releases = (await Promise.all(Array.from({ length: 8 }, () => tryLock(home, "a")))).filter(Boolean);
    assert.equal(releases.length, 1);

    const lock = JSON.stringify(join(import.meta.dirname, "../../extension/base/lock.ts"));
    const hold = `(await import(${lock})).tryLock(${JSON.stringify(home)}, "b").then(() => setInterval(console.log, 10))`;
    const holder = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", hold]);
    await once(holder.stdout, "data");
    assert.equal(await tryLock(home, "b"), undefined);
    holder.kill("SIGKILL");
    await once(holder, "exit");
    assert.ok(await tryLock(home, "b"));

    writeFileSync(join(home, "locks", `c.${process.pid}.0123456789ab.claim`), "");
    assert.ok(await tryLock(home, "c"), "a process that only has the same id holds nothing");
  });
});

describe("the model's context", () => {
  it("is the same whether it grew entry by entry or is derived from the whole history", () => {
    const step = fc.tuple(fc.constantFrom("user", "note", "imported", "compaction", "refuses"), fc.nat());
    const entryOf = ([kind, earlier], index) => {
      const filed = { id: String(index), time: 0, text: `the text of entry ${index}` };
      const other = String(earlier % (index + 1));
      if (kind === "compaction")
        return { ...filed, role: "note", compaction: { keptFrom: other, clipTo: 8 } };
      if (kind === "refuses") return { ...filed, role: "note", refuses: other };
      return kind === "imported" ? { ...filed, role: "user", imported: true } : { ...filed, role: kind };
    };
    const property = fc.property(fc.array(step), (steps) => {
      const history = [];
      let context = new Context(history);
      for (const entry of steps.map(entryOf)) {
        history.push(entry);
        if (!context.extend(entry)) context = new Context(history);
        assert.deepEqual(context.entries, new Context(history).entries);
      }
    });
    fc.assert(property, { seed: 4, numRuns: 300 });
  });
});
