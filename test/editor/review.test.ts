import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { becomes } from "../tools/becomes.ts";
import { anchor, numberedLines, replacing } from "../tools/caller.ts";
import { ChatDriver } from "../tools/chat.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";

const CART = `export interface Item {
  name: string;
  price: number;
}

export function total(items: Item[]): number {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}

export function describe(item: Item): string {
  console.log("describing", item);
  return item.name;
}
`;
const at = (number) => anchor(number, CART.split("\n")[number - 1]);
const THREE_HUNKS = `@${at(3)}+\n  count: number;\n@${at(7)}-${at(11)}\n  return items.reduce((sum, item) => sum + item.price * item.count, 0);\n@${at(15)}`;
const calls = (...each) => `</think>${toolCalls(...each)}`;
const readAndEdit = (path, changes) => [
  calls(["read", { path }], ["edit", { path, changes }]),
  "</think>Done.",
];

function drive(options) {
  const window = {
    read: (name) => readFileSync(join(window.editor.workspace, name), "utf8"),
    lenses: (text) => window.page.locator(".codelens-decoration a:visible", { hasText: text }),
    titleButton: (name) => window.page.locator(`.editor-actions a.action-label[aria-label^="${name}"]`),
    async chord(key) {
      await window.page.keyboard.press("Control+k");
      await window.page.keyboard.press(key);
    },
  };
  before(async () => {
    window.chat = await ChatDriver.start(options);
    window.editor = window.chat.editor;
    window.page = window.editor.page;
  });
  afterEach(function () {
    return window.chat.photograph(this.currentTest);
  });
  after(() => window.chat.close());
  return window;
}

describeWithPuppet("reviewing in the editor", () => {
  const window = drive({
    files: {
      "cart.ts": CART,
      "inline.ts": CART,
      "b.txt": numberedLines(3),
      "bad.json": '{\n  "a": 1\n  "b": 2\n}\n',
      "busy.txt": numberedLines(420),
    },
  });
  const { read, lenses, chord, titleButton } = window;
  const goToLine = async (line) => {
    await window.page.keyboard.press("Control+Home");
    for (let step = 1; step < line; step++) await window.page.keyboard.press("ArrowDown");
  };

  it("marks each change, with its removed lines, and still does after typing and a reload", async () => {
    const { editor, chat, page } = window;
    await editor.openFile("cart.ts");
    await chat.ask("Count items", ...readAndEdit("cart.ts", THREE_HUNKS));
    await becomes(() => lenses("Reject").count(), 3);
    const ghosts = () =>
      page.$$eval(".view-line span", (spans) =>
        spans.map((span) => getComputedStyle(span, "::after").content).join(),
      );
    assert.match(await ghosts(), /let sum = 0;.*console\.log/);
    await editor.screenshot("review");

    await editor.openFile("cart.ts");
    await goToLine(1);
    await page.keyboard.type("\n");
    await goToLine(1);
    await page.keyboard.insertText("// typed");
    await page.keyboard.press("Control+s");
    await becomes(() => read("cart.ts").slice(0, 8), "// typed");
    await editor.reloadWindow();
    await becomes(() => lenses("Reject").count(), 3);
  });

  it("shows a file's diff, and all files' together", async () => {
    const { editor, chat, page } = window;
    await editor.openChat();
    await chat.ask("And b", ...readAndEdit("b.txt", replacing(2, "two")));
    await titleButton("Show Changes in File").click();
    await page.locator(".monaco-diff-editor .line-delete").first().waitFor();
    await editor.screenshot("review-diff");
    await editor.runCommand("DS4: Show All Changes");
    await becomes(() => page.locator(".multiDiffEntry .header:visible").count(), 2);
    await editor.screenshot("review-all");
    await editor.runCommand("View: Close All Editors");
  });

  it("accepts and rejects by lens, key and title button, and the model hears of it", async () => {
    const { editor, chat, page } = window;
    await editor.openFile("cart.ts");
    await lenses("Accept").first().click();
    await becomes(() => lenses("Reject").count(), 2);
    await goToLine(1);
    await chord("j");
    await page.getByText("Ln 9, Col 1").waitFor();
    await chord("x");
    await becomes(() => lenses("Reject").count(), 1);
    await titleButton("Reject Changes in File").click();
    await becomes(
      () => read("cart.ts"),
      `// typed\n${CART.replace("price: number;\n", "$&  count: number;\n")}`,
    );

    await chord("j");
    await page.locator(".tab.active", { hasText: "b.txt" }).waitFor();
    await page.keyboard.type("my ");
    await chord("Shift+x");
    await chat.answer("Reject");
    await becomes(() => lenses("Reject").count(), 0);
    await page.keyboard.press("Control+s");
    await becomes(() => read("b.txt"), numberedLines(3));

    let heard;
    await chat.ask("Next", (context) => ((heard = context), "</think>Noted."));
    assert.match(heard, /rejected your change to cart\.ts at line 9 \(`return items\.reduce/);
  });

  it("edits a selection in one reply, and refines it in the same session", async () => {
    const { editor, chat, page } = window;
    const instruct = async (text, changesFor) => {
      let heard;
      chat.script((context) =>
        calls(["edit", { path: "inline.ts", changes: changesFor((heard = context)) }]),
      );
      await page.locator(".quick-input-box input").fill(text);
      await editor.screenshot("inline-ask");
      await page.keyboard.press("Enter");
      await becomes(() => heard !== undefined, true);
      return heard;
    };
    await editor.openFile("inline.ts");
    await goToLine(16);
    await page.keyboard.press("Shift+End");
    await chord("k");
    await page.getByText("DS4: Edit line 16").waitFor();
    const first = await instruct("Add the price", () => `@${at(16)}\n  return item.name + item.price;`);
    assert.match(first, new RegExp(`${at(16)} +return item.name;.*Selected: line 16.*Add the price`, "s"));
    await lenses("Refine").waitFor();
    await editor.screenshot("inline");

    await lenses("Refine").click();
    await page.getByText("DS4: Refine the edit at line 16").waitFor();
    const second = await instruct(
      "With a blank",
      () => `@${anchor(16, "  return item.name + item.price;")}\n  return item.name + " " + item.price;`,
    );
    assert.match(second, /Edited inline\.ts.*With a blank/s);
    await becomes(() => read("inline.ts").includes('" "'), true);
    await lenses("Refine").waitFor();
    await lenses("Reject").click();
    await becomes(() => read("inline.ts"), CART);
  });

  it("fixes a diagnostic, and adds a selection to the chat", async () => {
    const { editor, chat, page } = window;
    await editor.openFile("bad.json");
    await page.locator(".squiggly-error").waitFor();
    chat.script((context) =>
      calls([
        "edit",
        {
          path: "bad.json",
          changes: `@${anchor(2, '  "a": 1')}\n  "a": ${context.includes("Fix: Expected comma")},`,
        },
      ]),
    );
    await goToLine(3);
    await page.keyboard.press("Home");
    await page.keyboard.press("Control+.");
    await page.locator(".action-widget").getByText("Fix with DS4").waitFor();
    await page.keyboard.press("Enter");
    await becomes(() => read("bad.json"), '{\n  "a": true,\n  "b": 2\n}\n');

    await goToLine(2);
    await page.keyboard.press("Shift+ArrowDown");
    await page.keyboard.press("Shift+ArrowDown");
    await chord("l");
    await chat.shows("bad.json:2-3");
  });

  it("tells how the edits have gone", async () => {
    await window.editor.runCommand("DS4: Show Edit Statistics");
    await window.page.getByText(/5 edits · 0\.0% refused · about \d+ tokens per edit/).waitFor();
    await window.editor.screenshot("statistics");
    await window.page.keyboard.press("Escape");
  });

  it("lands 200 edits in a file that is being typed into, and loses no key", async function () {
    this.timeout(300_000);
    const { editor, chat, page } = window;
    const path = "busy.txt";
    // Half of the edits are above the line that is typed on, so that it keeps moving.
    const targets = Array.from({ length: 200 }, (_, index) => (index % 2 ? 420 - index : 1 + index));
    const edits = targets.map((line) => ["edit", { path, changes: replacing(line, `new ${line}`, "added") }]);
    const replies = [0, 50, 100, 150].map((start) => calls(...edits.slice(start, start + 50)));
    let isDone = false;
    await chat.newSession();
    chat.script(calls(["read", { path }]), ...replies, () => ((isDone = true), "</think>Done."));
    await chat.type("Edit away");
    await editor.openFile(path);
    await page.keyboard.press("Control+g");
    await page.locator(".quick-input-box input").fill(":210");
    await page.keyboard.press("Enter");
    await page.keyboard.press("End");

    // The pauses vary around the time that edits wait for, so that many begin just as typing does.
    let typed = "";
    for (let burst = 0; !isDone; burst++) {
      const keys = ` ${burst}${burst % 3 ? "" : "\n"}`;
      await page.keyboard.type(keys, { delay: 35 });
      typed += keys;
      await sleep(400 + (burst % 8) * 40);
    }
    await chat.finished();
    await page.keyboard.press("Control+s");

    const withTyping = numberedLines(420).replace("line 210\n", `line 210${typed}\n`);
    await becomes(
      () => read(path),
      targets.reduce((text, line) => text.replace(`line ${line}\n`, `new ${line}\nadded\n`), withTyping),
    );
    await titleButton("Reject Changes in File").click();
    await becomes(() => read(path), withTyping);
  });
});

describeWithPuppet("with approval before each edit", () => {
  const window = drive({
    files: { "a.txt": numberedLines(9) },
    settings: { "ds4.edits.approval": "before" },
  });
  const { read, titleButton } = window;
  const propose = async (changes, ...rest) => {
    await window.editor.runCommand("Notifications: Clear All Notifications");
    window.chat.script(readAndEdit("a.txt", changes)[0], ...rest);
    await window.chat.type("Edit");
    await window.page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  };

  it("touches nothing that the user declines, and tells the model", async () => {
    let heard;
    await propose(replacing(2, "two"), (context) => ((heard = context), "</think>I see."));
    await window.editor.screenshot("approval");
    await titleButton("Reject Changes in File").click();
    await window.chat.finished();
    assert.match(heard, /The user declined/);
    assert.equal(read("a.txt"), numberedLines(9));
  });

  it("applies what they accept, to the file as it is by then, with no second review", async () => {
    await propose(replacing(2, "two"), "</think>Done.");
    assert.equal(read("a.txt"), numberedLines(9));
    writeFileSync(join(window.editor.workspace, "a.txt"), `top\n${numberedLines(9)}`);
    await window.page.locator(".notification-toast").getByRole("button", { name: "Accept" }).last().click();
    await window.chat.finished();
    assert.equal(read("a.txt"), `top\n${numberedLines(9).replace("line 2", "two")}`);
    await window.editor.openFile("a.txt");
    assert.equal(await titleButton("Accept Changes in File").count(), 0);
  });
});
