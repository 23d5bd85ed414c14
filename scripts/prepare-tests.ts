// Downloads and builds what the tests share, so that no test spends its time limit on it.
import { obtainBrowser } from "../test/tools/editor/browser.ts";
import { llamaServer } from "../test/tools/llama-programs.ts";
import { tinyModel } from "../test/tools/models.ts";
import { installedCodeServer } from "./lib/code-server.ts";
import { runScript } from "./lib/run.ts";

await runScript(async () => {
  await Promise.all([obtainBrowser(), installedCodeServer(), tinyModel(), llamaServer("tests")]);
});
