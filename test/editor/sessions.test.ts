import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ChatDriver, exchange, LONG_REPLY, readThenEdit } from "../tools/chat.ts";
import { eventually } from "../tools/eventually.ts";
import { describeWithPuppet } from "../tools/puppet.ts";
import { tokenCount } from "../tools/terminal.ts";

/** Far fewer than the system prompt has. */
const FEW_TOKENS = 60;

describeWithPuppet("sessions in the editor", function () {
  this.timeout(180_000);
  let userHome, driver, editor, chat, page;

  before(async () => {
    userHome = await mkdtemp(join(tmpdir(), "ds4-user-"));
    const settings = { "ds4.attachOpenFile": false };
    driver = await ChatDriver.start({
      files: { "a.txt": "one\n" },
      settings,
      env: { HOME: userHome },
    });
    ({ editor } = driver);
    ({ chat, page } = editor);
  });
  afterEach(function () {
    return driver.photograph(this.currentTest);
  });
  after(async () => {
    await driver?.close();
    await rm(userHome, { recursive: true });
  });

  const summaryOf = async (title) => (await driver.store.list()).find((session) => session.title === title);
  const row = (title) => page.locator(".quick-input-list .monaco-list-row", { hasText: title });
  const promptsAre = (...texts) =>
    eventually(async () => assert.deepEqual(await driver.prompts.allInnerTexts(), texts));

  async function tokensEvaluated(work) {
    const before = driver.puppet.passes().length;
    await work();
    return tokenCount(driver.puppet.passes().slice(before));
  }

  it("shows the last session and the draft in a reopened window, without starting the engine", async () => {
    await driver.open(await driver.seed("Yesterday", exchange("Where were we?", "At the parser.")));
    await driver.input.fill("half a thought");
    await editor.reloadWindow();
    await editor.openChat();
    await driver.shows("At the parser.");
    assert.equal(await driver.input.inputValue(), "half a thought");
    assert.equal(await driver.worker(), undefined);
  });

  it("saves, renames, and resumes from the switcher with only the new message to evaluate", async () => {
    await driver.newSession();
    await driver.ask("First topic", "</think>Noted.");
    await driver.type("/rename Apples $(zap)");
    await driver.type("/save");
    await driver.shows("Saved.");
    await editor.runCommand("DS4: Unload Model");
    await driver.shows("The model is unloaded.");
    await driver.newSession();

    await editor.runCommand("DS4: Switch Session");
    assert.match(
      await row("Apples $(zap)").innerText(),
      /just now[^]*project · \S+ tokens · \d+ .B · .*resumes instantly/,
    );
    assert.match(await row("Yesterday").innerText(), /must be read again/);
    await editor.screenshot("sessions-switcher");
    await editor.pick("Apples");
    await driver.shows("Noted.");
    assert.ok((await tokensEvaluated(() => driver.ask("More", "</think>Yes."))) < FEW_TOKENS);
  });

  it("strips and deletes from the switcher, and asks before it deletes", async () => {
    await driver.type("/list");
    await row("Apples").hover();
    await row("Apples").getByLabel("Strip the cache").click();
    await row("Apples").getByText(" kB").waitFor();
    assert.equal((await summaryOf("Apples $(zap)")).kvBytes, 0);

    for (const answer of ["Cancel", "Delete"]) {
      await row("Apples").hover();
      assert.ok(await summaryOf("Apples $(zap)"));
      await row("Apples").getByLabel("Delete").click();
      await driver.answer(answer);
    }
    await row("Yesterday").waitFor();
    await page.keyboard.press("Escape");
    assert.equal(await summaryOf("Apples $(zap)"), undefined);
    await promptsAre();
  });

  it("offers recent sessions, and follows one that another process writes", async () => {
    const session = await driver.seed("Shared", exchange("Hello", "Hi."));
    await driver.newSession();
    await chat.getByRole("navigation").getByText("Shared").click();
    await driver.shows("Hi.");
    const [prompt, answer] = exchange("From the terminal", "Answered there.");
    await session.write(async (writer) => {
      await writer.append(prompt);
      await driver.shows("at work in another window");
      await promptsAre("Hello", "From the terminal");
      await writer.append(answer);
      await driver.shows("Answered there.");
    });
    await driver.store.delete(session.id);
    await driver.shows("This session has been deleted.");
    await driver.newSession();
  });

  it("edits a message in a fork, offers to undo the changes since, and keeps the original", async () => {
    await driver.ask("Begin", "</think>Begun.");
    await driver.ask("Say two", ...readThenEdit("a.txt", "one", "two"));
    const original = await summaryOf("Begin");

    for (const words of ["Begin again", "Say nothing"]) {
      await driver.prompts.first().hover();
      await driver.button("Edit message").first().click();
      await chat.getByLabel("Edited message").last().fill(words);
    }
    await editor.screenshot("sessions-edit");
    driver.script("</think>Nothing.");
    const tokens = await tokensEvaluated(async () => {
      await chat.getByLabel("Edited message").last().press("Enter");
      await driver.answer("Undo Changes");
      await driver.finished();
    });
    await promptsAre("Begin", "Say nothing");
    assert.equal(await driver.input.inputValue(), "Begin again");
    assert.equal(String(await driver.bytes("a.txt")), "one\n");
    assert.ok(tokens < 2 * FEW_TOKENS, `${tokens} tokens were evaluated`);

    await driver.type(`/switch ${original.id.slice(0, 6)}`);
    await promptsAre("Begin", "Say two");
    assert.equal(await driver.input.inputValue(), "");
  });

  it("moves a half-edited message to the composer when the view is reloaded", async () => {
    await driver.prompts.last().hover();
    await driver.button("Edit message").last().click();
    await chat.getByLabel("Edited message").fill("Say thr");
    await editor.runCommand("Developer: Reload Webviews");
    await eventually(async () => assert.equal(await driver.input.inputValue(), "Say thr"));
  });

  it("retries a reply, and forks from a turn of the history", async () => {
    driver.script("</think>Another try.");
    await driver.button("Retry").last().click();
    await driver.shows("Another try.");
    await driver.finished();
    await promptsAre("Begin", "Say two");
    assert.equal(await driver.replies.count(), 2);

    await driver.type("/history");
    await editor.pick("Begin");
    await promptsAre("Begin");
  });

  it("marks a compaction, keeps the history readable, and exports all of it", async () => {
    await driver.ask("/compact", "We had only begun.");
    await chat.getByRole("button", { name: /^Compacted/ }).click();
    await driver.shows("We had only begun.");
    await promptsAre("Begin");

    await driver.type("/export");
    const exported = page.locator(".editor-instance .view-lines");
    await exported.getByText("Begun.", { exact: true }).waitFor();
    await exported.getByText("Compacted").first().waitFor();
    await editor.runCommand("View: Revert and Close Editor");
  });

  it("lets a turn go on behind a new session, which says that it waits", async () => {
    driver.script(LONG_REPLY, "</think>My turn.");
    await driver.newSession();
    await driver.type("Count again");
    await driver.shows("step 3 ");
    await driver.newSession();
    await driver.type("Me too");
    await driver.shows("Waiting for another session");

    await driver.open(await summaryOf("Count again"));
    await driver.button("Stop").click();
    await page
      .getByRole("tab", { name: /^DS4 Code/ })
      .locator(".badge")
      .waitFor();
    await page
      .locator(".notification-toast", { hasText: "DS4 Code has finished." })
      .getByText("Show")
      .click();
    await driver.shows("My turn.");
  });

  it("imports ds4-agent's sessions, and names one that it cannot read", async () => {
    const transcript = Buffer.from("<｜User｜>An old question<｜Assistant｜></think>An old answer.");
    const header = Buffer.alloc(52);
    header.write("KVC\x01");
    header.writeUInt32LE(transcript.length, 48);
    const folder = join(userHome, ".ds4", "kvcache");
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, `${"a".repeat(40)}.kv`), Buffer.concat([header, transcript]));
    await writeFile(join(folder, `${"b".repeat(40)}.kv`), header);

    await editor.runCommand("DS4: Import ds4-agent Sessions");
    await driver.shows(/Sessions imported: 1\.[^]*b{40}\.kv cannot be imported/);
    await driver.open(await summaryOf("An old question"));
    await driver.shows("An old answer.");
  });
});
