import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import Mocha from "mocha";
import { ROOT } from "../../scripts/lib/project.ts";
import type { HostEvent, HostResult } from "./editor/host-runner.ts";
import { type EditorOptions, startSandbox } from "./editor/sandbox.ts";

/** Longer than a test may take, and than the editor takes to start. */
const SILENCE_MS = 90_000;

/**
 * Runs a mocha suite inside the extension host, where it can import `vscode` and the extension's own
 * modules, and reports each of its tests here. `suite` is a path in the checkout, by convention
 * `test/editor/NAME.host.ts`. Modal dialogs throw in that mode.
 */
export function describeInHost(
  suite: string,
  options: EditorOptions | (() => Promise<EditorOptions>) = {},
): void {
  describe("in the extension host:", function () {
    let results: HostResult[] = [];
    this.timeout(300_000);
    before(async () => {
      results = await runInHost(suite, typeof options === "function" ? await options() : options);
      for (const result of results) this.addTest(testFor(result));
    });
    it(`${suite} has tests`, () => assert.notEqual(results.length, 0));
  });
}

function testFor({ title, outcome, error }: HostResult): Mocha.Test {
  if (outcome === "skipped") return new Mocha.Test(title);
  return new Mocha.Test(title, () => {
    if (outcome === "failed") throw Object.assign(new Error(error), { stack: error });
  });
}

async function runInHost(suite: string, options: EditorOptions): Promise<HostResult[]> {
  const { page, url, home, close } = await startSandbox(options);
  try {
    const folder = join(dirname(home), "suite");
    await bundleSuite(suite, folder);
    const remote = (path: string) => `vscode-remote://${url.host}${encodeURI(path)}`;
    const payload = [
      ["extensionDevelopmentPath", remote(ROOT)],
      ["extensionTestsPath", remote(join(folder, "runner.cjs"))],
    ];
    url.searchParams.set("payload", JSON.stringify(payload));
    await page.goto(url.href);

    return await resultsFrom(join(folder, "events.jsonl"));
  } finally {
    await close();
  }
}

/** Waits for the suite to finish, for as long as it makes progress. */
async function resultsFrom(file: string): Promise<HostResult[]> {
  let [heard, heardAt] = [0, Date.now()];
  for (;;) {
    await sleep(50);
    const lines = existsSync(file) ? (await readFile(file, "utf8")).split("\n").slice(0, -1) : [];
    const events = lines.map((line) => JSON.parse(line) as HostEvent);
    if (events.some((event) => "finished" in event)) return events.filter((event) => "outcome" in event);
    if (events.length > heard) [heard, heardAt] = [events.length, Date.now()];
    assert.ok(Date.now() - heardAt < SILENCE_MS, `The suite hangs after: ${lines.at(-1) ?? "nothing"}`);
  }
}

async function bundleSuite(suite: string, folder: string): Promise<void> {
  await build({
    absWorkingDir: ROOT,
    entryPoints: { suite, runner: "test/tools/editor/host-runner.ts" },
    outdir: folder,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    format: "cjs",
    external: ["vscode", "mocha"],
    // CommonJS has no `import.meta`; this is right for scripts/lib/project.ts, which finds the checkout.
    define: { "import.meta.dirname": JSON.stringify(join(ROOT, "scripts", "lib")) },
  });
  await symlink(join(ROOT, "node_modules"), join(folder, "node_modules"));
}
