import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import Mocha from "mocha";
import { ROOT } from "../../scripts/lib/project.ts";
import type { HostResult } from "./editor/host-runner.ts";
import { startSandbox, type EditorOptions } from "./editor/sandbox.ts";

const LIMIT_MS = 180_000;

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
    this.timeout(2 * LIMIT_MS);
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

    const results = join(folder, "results.json");
    const deadline = Date.now() + LIMIT_MS;
    while (!existsSync(results)) {
      assert.ok(Date.now() < deadline, `${suite} did not finish`);
      await sleep(50);
    }
    return JSON.parse(await readFile(results, "utf8")) as HostResult[];
  } finally {
    await close();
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
