import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { KvSequence } from "../../extension/worker/kv-sequence.ts";
import { loadModel } from "../../extension/worker/load.ts";
import { builtKernels, someTokens } from "../tools/engine.ts";
import { eventually } from "../tools/eventually.ts";
import { mtpModel } from "../tools/models.ts";

const threadIds = () => readdirSync("/proc/self/task");

/** The nanoseconds that a thread of this process has run. */
const runTime = (id: string) => Number(readFileSync(`/proc/self/task/${id}/schedstat`, "utf8").split(" ")[0]);

describe("an engine's threads", () => {
  let model, engine, helper;
  before(async function () {
    if (process.platform !== "linux") this.skip(); // Only Linux shows how long each thread has run.
    const [kernels, path] = [await builtKernels(), await mtpModel()];
    const before = threadIds();
    model = await loadModel(
      { ...kernels, threads: 2 },
      { path, contextSize: 1024, gpuLayers: 0 },
      () => undefined,
    );
    ({ engine } = model);
    // The thread that asks for a pass works on it too, so the pool has one of its own.
    helper = threadIds().filter((id) => !before.includes(id));
    assert.deepEqual([engine.maxThreads, helper.length], [2, 1]);
  });
  after(() => engine?.close());

  it("sleep while they are left out, in passes and in drafts, and wake when they are wanted", async () => {
    const steps = [() => engine.evaluate(someTokens(1, 1), 1), () => engine.draft(500, 1)];
    for (const step of [...steps, ...steps]) {
      engine.setThreads(1);
      for (const each of steps) await each();
      await eventually(() =>
        assert.match(readFileSync(`/proc/self/task/${helper[0]}/stat`, "utf8"), /\) S /),
      );
      const asleep = runTime(helper[0]);
      await step();
      assert.equal(runTime(helper[0]), asleep);

      engine.setThreads(2);
      await step();
      await eventually(() => assert.ok(runTime(helper[0]) > asleep));
    }
  });

  it("are set by the sequence for each pass", async () => {
    const counts = [];
    const watched = {
      maxThreads: 2,
      evaluate: engine.evaluate.bind(engine),
      setThreads: (count) => counts.push(count),
    };
    await engine.clear();
    await new KvSequence(watched, model.batchSize).evaluate(someTokens(1, 1), 1);
    assert.deepEqual(counts, [2]);
  });

  it("cannot be fewer than one, or more than were started", () => {
    for (const count of [0, 3]) assert.throws(() => engine.setThreads(count), /count of threads/);
  });
});
