// Opens the packaged extension: `npm start -- [--browser] [FOLDER]`.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { runScript } from "./lib/run.ts";
import { openInBrowser } from "./start/browser-editor.ts";
import { findDesktopEditor, openOnDesktop } from "./start/desktop-editor.ts";

await runScript(async () => {
  const { values, positionals } = parseArgs({
    options: { browser: { type: "boolean" } },
    allowPositionals: true,
  });
  // npm runs scripts in the checkout, and says in INIT_CWD where the user was.
  const folder = resolve(process.env.INIT_CWD ?? ".", positionals[0] ?? ".");
  const editor = values.browser ? undefined : findDesktopEditor();
  await (editor ? openOnDesktop(editor, folder) : openInBrowser(folder));
});
