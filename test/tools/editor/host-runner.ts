// Runs inside the extension host, bundled beside the suite by extension-host.ts.
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { workspace } from "vscode";

export interface HostResult {
  readonly title: string;
  readonly outcome: "passed" | "failed" | "skipped";
  readonly error?: string;
}

/** VS Code calls this. Nothing that it prints leaves the editor, so the results go in a file. */
export async function run(): Promise<void> {
  const results: HostResult[] = [];
  const fail = (title: string, error: unknown) =>
    results.push({ title, outcome: "failed", error: error instanceof Error ? error.stack : String(error) });
  try {
    await foldersOpened();
    const { default: Mocha } = await import("mocha");
    const mocha = new Mocha({ timeout: 30_000, reporter: "dot" }).addFile(join(__dirname, "suite.cjs"));
    await new Promise((resolve) => {
      mocha
        .run(resolve)
        .on("pass", (test) => results.push({ title: test.fullTitle(), outcome: "passed" }))
        .on("pending", (test) => results.push({ title: test.fullTitle(), outcome: "skipped" }))
        .on("fail", (test, error) => fail(test.fullTitle(), error));
    });
  } catch (error) {
    fail("loads", error);
  }
  await writeFile(join(__dirname, "results.partial"), JSON.stringify(results));
  await rename(join(__dirname, "results.partial"), join(__dirname, "results.json"));
}

/** The folders of a multi-root workspace may come a moment after the extension host has started. */
function foldersOpened(): Promise<unknown> {
  return new Promise((resolve) => {
    if (workspace.workspaceFolders?.length) resolve(undefined);
    else workspace.onDidChangeWorkspaceFolders(resolve);
  });
}
