import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import getPort from "get-port";
import open from "open";
import { dataHome } from "../../extension/base/paths.ts";
import { CACHE } from "../lib/cache.ts";
import { installExtension, profileFolders, startCodeServer } from "../lib/code-server.ts";
import { vsixPath } from "../lib/vsix.ts";

// The same port is used when it is free, since the browser stores the editor's state and unsaved files by port.
const USUAL_PORT = 8484;

const FIRST_SETTINGS = {
  "chat.disableAIFeatures": true,
  // In a browser the default is to save, which would write edits before they are accepted.
  "files.autoSave": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

/** Serves VS Code with the extension on loopback, until the user interrupts it. */
export async function openInBrowser(folder: string): Promise<void> {
  const profile = join(dataHome(), "browser-editor");
  await installExtension(profile, vsixPath());
  await writeFirstSettings(profile);
  const port = await getPort({ host: "127.0.0.1", port: USUAL_PORT });
  const server = await startCodeServer(profile, { port, flags: ["--ignore-last-opened", folder] });
  // The handlers stay, as one Ctrl+C arrives twice: from the terminal, and from npm.
  const interrupted = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  });

  // The password travels in an owner-only file, since other users can read a command line.
  const secret = await mkdtemp(join(CACHE, "sign-in-"));
  try {
    const page = join(secret, "sign-in.html");
    await writeFile(page, signInPage(server.url, server.password));
    console.log(`\nVS Code is at ${server.url}\nPassword: ${server.password}`);
    console.log("The DS4 Code icon in the activity bar opens the chat. Press Ctrl+C here to stop.");
    await open(page).catch(() => console.log("No browser could be opened; open the address yourself."));
    await interrupted;
  } finally {
    await server.close();
    await rm(secret, { recursive: true });
  }
}

async function writeFirstSettings(profile: string): Promise<void> {
  const file = join(profileFolders(profile).userData, "User", "settings.json");
  if (existsSync(file)) return;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, JSON.stringify(FIRST_SETTINGS, null, 2));
}

function signInPage(url: string, password: string): string {
  return `<!doctype html>
<title>DS4 Code</title>
<form method="post" action="${url}/login"><input type="hidden" name="password" value="${password}"></form>
<script>document.forms[0].submit()</script>
`;
}
