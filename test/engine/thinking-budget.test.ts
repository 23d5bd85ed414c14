import assert from "node:assert/strict";
import { installationAt } from "../../extension/base/paths.ts";
import { QWEN_THINKING_CUTOFF } from "../../extension/dialects/chatml.ts";
import { LocalModel } from "../../extension/models/local-model.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { hybridModel, tinyModel } from "../tools/models.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";
import { messagesOf, noticesOf, prefillOf, repeatedTokens, Terminal, tokenCount } from "../tools/terminal.ts";

const PONDERING = Array.from({ length: 3000 }, (_, index) => `step ${index}`).join(" ");
const replies = (run) => messagesOf(run).filter(({ role }) => role === "assistant");
const outline = ({ reasoning, reasoningCutBy, text }) => [reasoning, reasoningCutBy, text];
const budget = (tokens) => ({ args: ["--think-budget", `${tokens}`] });

describeWithPuppet("cutting the reasoning short", () => {
  let terminal, local;
  before(async () => {
    terminal = await Terminal.open();
    const path = await tinyModel();
    const settings = () => ({ path, contextSize: 0 });
    local = new LocalModel({ home: terminal.home, installation: installationAt(DIST), settings });
  });
  after(() => (local.dispose(), terminal.close()));

  it("closes each reply's reasoning at the budget, and keeps the cache, also over a restart", async () => {
    terminal.write("a.txt", "text\n");
    terminal.script(
      "one two three four five six",
      toolCalls(["read", { path: "a.txt" }]),
      "Short.</think>Done.",
    );
    const first = await terminal.turn("Go.", budget(4));
    assert.deepEqual(replies(first).map(outline), [
      ["one two three four", "budget", ""],
      ["Short.", undefined, "Done."],
    ]);
    assert.equal(replies(first)[0].calls[0].name, "read");

    terminal.script(PONDERING, "Cut.");
    await terminal.turn("More.", { session: first.session, ...budget(9) });
    assert.equal(repeatedTokens(terminal.passes()), 0);
    await terminal.stopWorker();
    terminal.script("</think>Again.");
    const next = await terminal.turn("Again.", { session: first.session });
    assert.deepEqual([tokenCount(prefillOf(next)), noticesOf(next)], [6, ""]);
  });

  it("cuts at the very token when that is in the middle of a draft", async () => {
    const words = "red green blue black white brown pink gray cold warm dark light soft hard fast slow".split(
      " ",
    );
    const quote = words.join(" ");
    let isInsideDraft = false;
    for (const tokens of [41, 42, 43, 44]) {
      terminal.script(`${quote} ${quote} ${quote} ${quote}`, "Done.");
      const run = await terminal.turn(`Say ${quote} ${quote}`, budget(tokens));
      const expected = [...words, ...words, ...words].slice(0, tokens).join(" ");
      assert.deepEqual(replies(run).map(outline), [[expected, "budget", "Done."]]);
      const THINK_END = 128_822;
      const closing = run.passes.findLastIndex(({ ids }) => ids[0] === THINK_END);
      const [before, after] = run.passes.slice(closing - 1);
      isInsideDraft ||= before.position + before.tokens > after.position;
    }
    assert.ok(isInsideDraft, "no draft reached past a cut");
  });

  it("finishes a character first", async () => {
    terminal.script("𓀀𓀁𓀂𓀃", "Done.");
    assert.deepEqual(replies(await terminal.turn("Draw.", budget(1))).map(outline), [
      ["𓀀", "budget", "Done."],
    ]);
  });

  it("says so on the command line, and refuses a budget that is no number", async () => {
    terminal.script(PONDERING, "Done.");
    const line = ["-p", "Go.", "--model", await tinyModel(), "--think-budget"];
    const run = await terminal.run([...line, "5"]);
    assert.deepEqual(
      [run.stdout, /Thinking was cut short at the budget/.test(run.stderr)],
      ["Done.\n", true],
    );
    assert.match((await terminal.run([...line, "lots"])).stderr, /--think-budget must be a number/);
  });

  /** Asks the running worker as a window does. "Answer now" is pressed at each event that `pressesAt` accepts. */
  function ask(session, pressesAt, answerNow = new AbortController()) {
    const request = { session, system: "", tools: [], thinking: "on", headroom: 0 };
    const onEvent = (event) => pressesAt(event) && answerNow.abort();
    const messages = [{ role: "user", text: session }];
    return local.reply({ ...request, messages }, onEvent, new AbortController().signal, answerNow.signal);
  }

  it("answers now in the middle of the reasoning, and ignores a press that comes after it", async () => {
    terminal.script(PONDERING, "Now.", `Whole.</think>${PONDERING.slice(0, 200)}`, "Next.</think>Yes.");
    const cut = await ask("a", ({ canAnswerNow }) => canAnswerNow);
    assert.ok(PONDERING.startsWith(cut.reasoning) && cut.reasoning.length < PONDERING.length);
    assert.deepEqual([cut.reasoningCutBy, cut.text, cut.ending], ["user", "Now.", "complete"]);
    const late = await ask("a", ({ type }) => type === "text");
    assert.deepEqual(outline(late), ["Whole.", undefined, PONDERING.slice(0, 200)]);
    assert.deepEqual(outline(await ask("a", () => false)), ["Next.", undefined, "Yes."]);
  });

  it("skips the reasoning of a reply that is queued, and leaves the running session's alone", async () => {
    let queued;
    const held = () =>
      new Promise((resolve) => {
        queued = ask(
          "queued",
          ({ type }) => type === "waiting" && (resolve("All of it.</think>First."), true),
        );
      });
    terminal.script(held, (context) => (context.endsWith("</think>") ? "Second." : "Unsaid."));
    const running = await ask("running", () => false);
    assert.deepEqual([running, await queued].map(outline), [
      ["All of it.", undefined, "First."],
      ["", "user", "Second."],
    ]);
  });

  it("takes a press from before the request, or from during the prefill", async () => {
    terminal.script((context) => (context.endsWith("</think>") ? "Now." : PONDERING));
    const pressed = new AbortController();
    pressed.abort();
    assert.deepEqual(outline(await ask("early", () => false, pressed)), ["", "user", "Now."]);
    const reply = await ask(PONDERING.slice(0, 2000), ({ type }) => type === "prefill");
    assert.deepEqual([reply.reasoningCutBy, reply.text], ["user", "Now."]);
  });

  it("gives a Qwen its makers' closing sentence", async () => {
    const qwen = await Terminal.open({ model: await hybridModel() });
    try {
      qwen.script(PONDERING, "Done.", "\n</think>\n\nAgain.");
      const run = await qwen.turn("Go.", budget(7));
      const [{ reasoning, text }] = replies(run);
      assert.deepEqual([reasoning.slice(reasoning.indexOf("\n")), text], [QWEN_THINKING_CUTOFF, "Done."]);
      assert.ok(qwen.contexts.at(-1).endsWith("directly now.\n</think>\n\n"));
      await qwen.turn("Again.", { session: run.session });
      assert.equal(repeatedTokens(qwen.passes()), 0);
    } finally {
      await qwen.close();
    }
  });
});
