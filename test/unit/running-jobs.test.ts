import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { historyFolder } from "../../extension/base/data-files.ts";
import { becomes } from "../tools/eventually.ts";
import { Headless } from "../tools/headless.ts";
import { calls, says } from "../tools/scripted-server.ts";

const DONE = says("Done.");
const UNTIL_TOLD = "until [ -e go ]; do sleep 0.05; done; exit 3";
const job = (command, options = {}) => calls(["bash", { command, refresh_sec: 1, ...options }]);

describe("running jobs", () => {
  let product;
  beforeEach(async () => {
    product = await Headless.open();
    await product.controller.setMode("everything");
  });
  afterEach(() => product.close());

  const rows = () => product.latest("status").status.jobs;
  const listed = () => rows().map((row) => [row.command, row.sessionTitle, row.isOfShownSession]);
  const stop = ({ session, id }) => product.chat.jobs.stop(session, id);
  const cards = () => product.controller.view.transcript.page().flatMap(({ calls = [] }) => calls);
  const cardsSay = (...expected) =>
    becomes(
      () => cards().map(({ details: { status, exitCode } }) => (status === "exited" ? exitCode : status)),
      expected,
    );
  const timesTold = (text) => product.heard.split(text).length - 1;
  const recordPath = () =>
    join(historyFolder(product.home, product.controller.session.id), "outputs", "1.json");

  it("lists the jobs of every session, stops one alone, and tells that session's model once", async () => {
    await product.enter("Serve", job("echo up; sleep 300"), DONE);
    const first = product.controller.session.id;
    await cardsSay("still running");
    await product.enter("/new");
    assert.deepEqual(listed(), [["echo up; sleep 300", "Serve", false]]);
    assert.ok(rows()[0].seconds >= 1);

    await product.controller.setMode("everything");
    await product.enter("Watch", job("sleep 301"), DONE);
    await stop(rows()[0]);
    assert.deepEqual(listed(), [["sleep 301", "Watch", true]]);
    await product.enter("And?", DONE);
    assert.equal(timesTold("stopped job"), 0);
    await cardsSay("still running");

    await product.enter(`/switch ${first}`);
    await cardsSay("stopped");
    assert.equal(cards()[0].result.trim(), "up");
    for (const prompt of ["And?", "Again?"]) {
      await product.enter(prompt, DONE);
      assert.equal(timesTold("The user stopped job 1."), 1);
    }
  });

  it("gives a job's exit status on each of its cards, also after a reload and in a fork", async () => {
    await product.enter("Build", job(UNTIL_TOLD), calls(["bash_status", { job: 1 }]), DONE);
    await cardsSay("still running", "still running");
    product.write("go", "");
    await cardsSay(3, 3);
    assert.deepEqual([listed(), cards()[0].state], [[], "failed"]);
    assert.ok(product.updates.some(({ item }) => item?.calls?.[0]?.details?.exitCode === 3));
    await product.reload();
    await cardsSay(3, 3);

    await product.chat.forkAfter(product.controller.view.transcript.turns()[0]);
    await product.controller.setMode("everything");
    await product.enter("Serve", job("sleep 300"), DONE);
    await cardsSay(3, 3, "still running");
  });

  it("follows what a command left in the background", async () => {
    await product.enter("Serve", job("sleep 300 &", { refresh_sec: 30 }), DONE);
    await cardsSay("still running");
    await stop(rows()[0]);
    await cardsSay("stopped");
  });

  it("goes on with a turn whose command the user stops, and says who stopped it", async () => {
    const turn = product.enter("Test", job("sleep 300", { refresh_sec: 300 }), DONE);
    await becomes(() => rows().length, 1);
    await stop(rows()[0]);
    await turn;
    assert.match(product.heard, /job 1 stopped.*The user stopped job 1\./);
    assert.equal(product.texts("reply").at(-1), "Done.");
  });

  it("says nothing more of a job that the model stopped itself", async () => {
    await product.enter("Serve", job("sleep 300"), calls(["bash_stop", { job: 1 }]), DONE);
    await cardsSay("stopped", "stopped");
    assert.doesNotMatch(product.heard, /stopped job|was stopped/);
  });

  it("shows and tells that a reload has stopped a job", async () => {
    await product.enter("Serve", job("sleep 300"), DONE);
    await product.reload();
    await cardsSay("stopped");
    assert.deepEqual(listed(), []);
    await product.enter("And?", DONE);
    assert.equal(timesTold("Job 1 was stopped"), 1);
  });

  it("tells a job of another window from one whose window crashed, and from one with no record", async () => {
    await product.enter("Serve", job("sleep 300"), DONE);
    const running = JSON.parse(readFileSync(recordPath(), "utf8"));
    const deadPid = execFileSync("sh", ["-c", "echo $$"], { encoding: "utf8" }).trim();
    const crashed = { ...running, owner: running.owner.replace(`.${process.pid}.`, `.${deadPid}.`) };
    await product.reload();
    for (const [record, status] of [
      [running, "still running"],
      [crashed, "stopped"],
      [undefined, "ended"],
    ]) {
      if (record) writeFileSync(recordPath(), JSON.stringify(record));
      else rmSync(recordPath());
      await product.reload();
      await product.chat.jobs.updateCards(product.controller);
      await cardsSay(status);
    }
  });
});
