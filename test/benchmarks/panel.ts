// The panel in real VS Code: activation, opening a huge session, and the cost of a streamed token.
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sessionSetup } from "../../extension/agent/session-setup.ts";
import { journalPath } from "../../extension/base/data-files.ts";
import { SessionStore } from "../../extension/sessions/store.ts";
import { startEditor } from "../tools/editor.ts";
import { tinyModel } from "../tools/models.ts";
import { median } from "./measuring.ts";

/** For the editor to finish starting. */
const SETTLING_MS = 5000;
const OPENINGS = 5;
const TOKENS = 10_000;
const TOKENS_PER_FRAME = 3; // 180 a second, at 60 frames.
/** Tokens a frame between the windows that are measured. */
const HURRIED = 200;
/** Enough to fill the view, which from then on also scrolls. */
const WARM_UP = 500;
const WINDOW = 500;
/** One window is noisy by more than the difference that is looked for. */
const ROUNDS = 3;

const code = (lines) =>
  Array.from({ length: lines }, (_, n) => `  const value${n} = compute(items[${n}], "label");`).join("\n");
const ANSWER = `The cause is in \`src/cart.ts:12\`:\n\n\`\`\`ts\n${code(12)}\n\`\`\`\n\n- **One** point\n- Another point\n\n`;

/** 1,000 turns of five messages. */
function hugeHistory() {
  const sampled = { tokenizer: "benchmark", tokens: Array.from({ length: 500 }, (_, n) => 10_000 + n) };
  const reply = {
    role: "assistant",
    reasoning: "Let me think about it. ".repeat(60),
    ending: "complete",
    sampled,
  };
  const calls = ["1", "2"].map((id) => ({ id, name: "read", arguments: { path: "src/cart.ts" } }));
  return Array.from({ length: 1000 }, (_, turn) => [
    { role: "user", text: `Question ${turn}` },
    { ...reply, text: "", calls },
    ...calls.map(({ id }) => ({ role: "tool", callId: id, text: code(305), failed: false })),
    { ...reply, text: ANSWER, calls: [] },
  ])
    .flat()
    .map((message) => ({ id: crypto.randomUUID(), time: Date.now(), ...message }));
}

/** Runs in the webview. Gives the time at which its page began, and the milliseconds from then to its first content. */
function firstPaint(input) {
  const view = input.ownerDocument.defaultView;
  return new Promise((resolve) => {
    new view.PerformanceObserver((paints) => {
      const [paint] = paints.getEntriesByName("first-contentful-paint");
      if (paint) resolve({ began: view.performance.timeOrigin, painted: paint.startTime });
    }).observe({ type: "paint", buffered: true });
  });
}

/** Runs in the webview. Gives the milliseconds from Enter until that text has been painted. */
function timeCommand(input, { command, awaited }) {
  const view = input.ownerDocument.defaultView;
  return new Promise((resolve) => {
    const began = performance.now();
    const look = () => {
      if (view.document.body.textContent.includes(awaited))
        setTimeout(() => resolve(performance.now() - began));
      else view.requestAnimationFrame(look);
    };
    input.value = command;
    input.dispatchEvent(new view.KeyboardEvent("keydown", { key: "Enter" }));
    look();
  });
}

/** Runs in the webview. Hands it updates as the host does, and lets each frame be painted. */
async function play(body, { updates, perFrame }) {
  const view = body.ownerDocument.defaultView;
  for (const [index, data] of JSON.parse(updates).entries()) {
    view.dispatchEvent(new view.MessageEvent("message", { data }));
    await Promise.resolve(); // The view is drawn in a microtask.
    if (index % perFrame === 0) await new Promise(view.requestAnimationFrame);
  }
}

function streams() {
  const pieces = (text) => text.match(/[^]{4}/g).slice(0, TOKENS);
  const as = (type, text) => pieces(text).map((text) => ({ type, text }));
  const content = pieces(code(1000)).map((text) => ({ type: "argument", name: "content", text }));
  return {
    "mixed Markdown": as("text", ANSWER.repeat(100)),
    reasoning: as("reasoning", `${"Let me think about it. ".repeat(15)}\n\n`.repeat(200)),
    "one code block": as("text", `\`\`\`ts\n${code(1000)}`),
    "one list": as("text", "- an item with **some** words in it\n".repeat(2000)),
    "one write call": [{ type: "call", name: "write" }, ...content],
  };
}

const editor = await startEditor({
  env: { NODE_OPTIONS: `--import=${new URL("activation-marks.js", import.meta.url).href}` },
  files: { "notes.txt": "" },
  settings: { "ds4.model": await tinyModel() },
});
try {
  await editor.openFile("notes.txt");
  await sleep(SETTLING_MS);
  const clicked = Date.now();
  const chat = await editor.openChat();
  const input = chat.getByRole("textbox", { name: "Message" });
  await input.waitFor();
  // The loader that runs this file wraps named functions in a helper, which the page lacks.
  await input.evaluate("globalThis.__name = (value) => value");
  const { began, painted } = await input.evaluate(firstPaint);
  console.log(
    `First opening of the panel: painted ${Math.round(began + painted - clicked)} ms after the click, ${Math.round(painted)} ms after VS Code made its frame`,
  );

  const devtools = await editor.page.context().newCDPSession(editor.page);
  const heap = async () => {
    await devtools.send("HeapProfiler.collectGarbage");
    return (await devtools.send("Runtime.getHeapUsage")).usedSize / 1e6;
  };
  const beginning = { title: "Huge", folders: [editor.workspace], ...sessionSetup("tag", true) };
  const { id, entries } = await new SessionStore(editor.home).create(beginning, hugeHistory());
  const { size } = await stat(journalPath(editor.home, id));
  const empty = await heap();
  const times = [];
  for (let round = 0; round < OPENINGS; round++) {
    await input.evaluate(timeCommand, { command: "/new", awaited: "Ask about your code" });
    times.push(await input.evaluate(timeCommand, { command: `/switch ${id}`, awaited: "Question 999" }));
  }
  const full = await heap();
  console.log(
    `Opening ${entries.length} messages (${Math.round(size / 1e6)} MB): median ${Math.round(median(times))} ms, first ${Math.round(times[0])} ms`,
  );
  console.log(
    `Heap of the webview and the workbench together: ${full.toFixed(1)} MB, ${empty.toFixed(1)} MB before`,
  );

  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busySeconds = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const post = (updates, perFrame = Infinity) =>
    chat.locator("body").evaluate(play, { updates: JSON.stringify(updates), perFrame });
  const perToken = async (updates) => {
    const before = await busySeconds();
    await post(updates, TOKENS_PER_FRAME);
    return (((await busySeconds()) - before) * 1000) / updates.length;
  };
  console.log(
    `Main-thread milliseconds a token, with layout and paint, after ${WARM_UP} and at ${TOKENS} tokens:`,
  );
  for (const [name, parts] of Object.entries(streams())) {
    const updates = parts.map((part) => ({ type: "grow", key: 0, part }));
    const [early, late] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      await post([
        {
          type: "reset",
          items: [{ kind: "reply", key: 0, reasoning: "", text: "", calls: [], state: "sampling" }],
        },
      ]);
      await post(updates.slice(0, WARM_UP), HURRIED);
      early.push(await perToken(updates.slice(WARM_UP, WARM_UP + WINDOW)));
      await post(updates.slice(WARM_UP + WINDOW, -WINDOW), HURRIED);
      late.push(await perToken(updates.slice(-WINDOW)));
    }
    console.log(`  ${name.padEnd(16)} ${median(early).toFixed(2)}  ${median(late).toFixed(2)}`);
  }

  const marks = JSON.parse(await readFile(join(editor.home, "marks.json"), "utf8"));
  const span = (step) => Math.round(marks[`did${step}`] - marks[`will${step}`]);
  console.log(
    `Loading our code: ${span("LoadExtensionCode")} ms. Activating: ${span("ActivateExtension")} ms`,
  );
  console.log("VS Code's own figure, which includes other extensions that load meanwhile:");
  await editor.runCommand("Developer: Show Running Extensions");
  const row = editor.page.locator(".runtime-extensions-editor .extension", { hasText: "DS4 Code" });
  console.log(await row.locator(".activation-time").innerText());
} finally {
  await editor.close();
}
