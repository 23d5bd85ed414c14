// A trained model with no puppet. It reports how well that model does; only the machinery has to pass.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messagesOf, prefillOf, Terminal, tokenCount } from "../tools/terminal.ts";
import { trainedModel } from "../tools/trained-model.ts";

/** Small edits of the files in samples/: the file, the request, and the text before and after. */
const TASKS = [
  ["lock.ts", "make it try 8 times instead of 6", "ATTEMPTS = 6", "ATTEMPTS = 8"],
  ["lock.ts", "raise the longest pause to 50 ms", "PAUSE_MS = 30", "PAUSE_MS = 50"],
  [
    "errors.ts",
    'say "no space is left" instead of "the disk is full"',
    "the disk is full",
    "no space is left",
  ],
  ["paths.ts", "the worker's file is now called engine.js", '"worker.js"', '"engine.js"'],
  ["paths.ts", "read the variable DS4_HOME instead of DS4_CODE_HOME", "DS4_CODE_HOME", "DS4_HOME"],
  ["files.ts", "change the KV suffix to .state", '".kv"', '".state"'],
  ["files.ts", 'call the folder of prefixes "prompts"', '"prefixes"', '"prompts"'],
  ["identity.ts", "hash with sha256", '"sha1"', '"sha256"'],
  ["repetition.ts", "allow 6 copies of a call", "COPIES = 4", "COPIES = 6"],
  ["checkpoints.ts", "keep 16 landmarks", "LANDMARK_LIMIT = 8", "LANDMARK_LIMIT = 16"],
];
const args = ["--nothink"];
const MOST_REPLIES = 6;

describe("a trained model", function () {
  this.timeout(30 * 60_000);
  let terminal;
  before(async () => (terminal = await Terminal.open({ model: await trainedModel(), unscripted: true })));
  after(() => terminal.close());

  /** A weak model may never finish, so it is stopped after a few replies or a long one. */
  function ask(prompt, options, mostTokens = 400) {
    let replies = 0;
    let hasStopped = false;
    const onEvent = ({ type, tokens, message }, host) => {
      const isEnough =
        (message?.role === "assistant" && ++replies > MOST_REPLIES) ||
        (type === "decoded" && tokens > mostTokens);
      hasStopped ||= isEnough && host.kill("SIGINT");
    };
    return terminal.turn(prompt, { args, onEvent, ...options });
  }

  it("answers in plain words", async () => {
    const { text } = messagesOf(await ask("What is the capital of France?")).find(
      ({ role }) => role === "assistant",
    );
    console.log(`      ${JSON.stringify(text.slice(0, 200))}`);
    assert.match(text, /Paris/);
  });

  it("makes only valid calls in ten small tasks", async () => {
    const score = { right: 0, calls: 0, succeeded: 0 };
    for (const [file, request, before, after] of TASKS) {
      const source = readFileSync(join(import.meta.dirname, "samples", `${file}.txt`), "utf8");
      assert.ok(source.includes(before), `${file} no longer suits its task`);
      terminal.write(file, source);
      const results = messagesOf(await ask(`In ${file}, ${request}. Read the file first.`)).filter(
        ({ role }) => role === "tool",
      );
      assert.deepEqual(
        results.filter(({ text }) => /There is no tool/.test(text)),
        [],
      );
      score.right += Number(terminal.read(file) === source.replace(before, after));
      score.calls += results.length;
      score.succeeded += results.filter(({ failed }) => !failed).length;
    }
    console.log(
      `      ${score.right} of ${TASKS.length} tasks right; ${score.calls} calls, of which ${score.succeeded} succeeded`,
    );
  });

  it("resumes, interleaves and forks reading only what is new", async function () {
    // Only the puppet's log tells what was evaluated.
    if (process.platform !== "linux") this.skip();
    const sessions = [];
    for (const topic of ["cats", "rivers", "tea"])
      sessions.push((await ask(`Say one sentence about ${topic}.`, {}, 20)).session);
    const assertOnlyNew = async (session) =>
      assert.ok(tokenCount(prefillOf(await ask("More.", { session }, 20))) <= 16);
    for (const session of sessions) await assertOnlyNew(session);
    await terminal.stopWorker();
    for (const session of sessions) await assertOnlyNew(session);
    await terminal.stopWorker();
    const original = await terminal.store.open(sessions[0]);
    await assertOnlyNew(
      (await terminal.store.fork(original, original.entries.findLast(({ role }) => role === "user").id)).id,
    );
  });
});
