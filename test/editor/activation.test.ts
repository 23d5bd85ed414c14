import assert from "node:assert/strict";
import { join } from "node:path";
import { PendingFile } from "../../extension/review/pending-file.ts";
import { saveRecord } from "../../extension/review/store.ts";
import { startEditor } from "../tools/editor.ts";
import { eventually } from "../tools/eventually.ts";

describe("with the chat never opened", () => {
  let editor, page;
  before(async () => {
    editor = await startEditor({ files: { "broken.json": "[1 2]\n", "a.txt": "new\n" } });
    page = editor.page;
    await leavePending("/another/project/a.txt");
  });
  after(() => editor?.close());
  const statusItem = () => page.locator(".statusbar-item", { hasText: "No model" });

  function leavePending(path) {
    const file = new PendingFile({ path, text: "old\n", changes: [] });
    file.agentEdited("new\n", "session");
    return saveRecord(editor.home, path, file.toStored());
  }

  it("offers its quick fix without starting, and starts for a command", async () => {
    await editor.openFile("broken.json");
    await page.locator(".squiggly-error").waitFor();
    await page.keyboard.press("F8");
    await eventually(async () => {
      // With the list open, the same keys would take its first fix.
      await page.keyboard.press("Escape");
      await page.keyboard.press("ControlOrMeta+Period");
      await page.locator(".action-widget").getByText("Fix with DS4").waitFor({ timeout: 2000 });
    });
    await page.keyboard.press("Escape");
    assert.equal(await statusItem().count(), 0);

    await editor.runCommand("DS4: Switch Session");
    await page.getByPlaceholder("There are no sessions yet").waitFor();
    await statusItem().waitFor();
    await page.keyboard.press("Escape");
  });

  it("marks the changes that an earlier window left pending", async () => {
    await leavePending(join(editor.workspace, "a.txt"));
    await editor.reloadWindow();
    await editor.openFile("a.txt");
    await page.locator(".codelens-decoration").getByText("Reject").waitFor();
  });
});
