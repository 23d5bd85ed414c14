import { homedir } from "node:os";
import { join } from "node:path";
import { findProgram } from "../lib/programs.ts";
import { run } from "../lib/run.ts";
import { vsixPath } from "../lib/vsix.ts";

// On a Mac, `code` is not on the PATH until the user puts it there.
const MAC_COMMAND = "Applications/Visual Studio Code.app/Contents/Resources/app/bin/code";

export function findDesktopEditor(): string | undefined {
  return findProgram("code", join("/", MAC_COMMAND), join(homedir(), MAC_COMMAND), "code-insiders", "codium");
}

export async function openOnDesktop(editor: string, folder: string): Promise<void> {
  await run(editor, ["--install-extension", vsixPath(), "--force"]);
  await run(editor, ["--new-window", folder]);
  console.log("DS4 Code is installed in VS Code. Its icon in the activity bar opens the chat.");
}
