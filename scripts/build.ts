// Builds dist/. With arguments, builds only those parts: `npm run build -- editor webview`.
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { buildParts } from "./build/parts.ts";
import { DIST, ROOT } from "./lib/project.ts";
import { runScript } from "./lib/run.ts";
import { hostTarget } from "./lib/targets.ts";

await runScript(async () => {
  await buildParts(DIST, hostTarget(), process.argv.slice(2));
  // Without an .npmignore, npm would go by .gitignore and leave dist/ out. A symbolic link would not do,
  // because npm drops links when it unpacks a repository from GitHub.
  await copyFile(join(ROOT, ".vscodeignore"), join(ROOT, ".npmignore"));
});
