// Runs inside the extension host, bundled beside the suite by extension-host.ts.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { workspace } from "vscode";

const REREAD_INTERVAL_MS = 500;

export interface HostResult {
  readonly title: string;
  readonly outcome: "passed" | "failed" | "skipped";
  readonly error?: string;
}

export type HostEvent = HostResult | { readonly began: string } | { readonly finished: true };

/** Nothing that is printed leaves the editor. A line at a time, so that a hang shows where it is. */
function tell(event: HostEvent): void {
  appendFileSync(join(__dirname, "events.jsonl"), `${JSON.stringify(event)}\n`);
}

function fail(title: string, error: unknown): void {
  tell({ title, outcome: "failed", error: error instanceof Error ? error.stack : String(error) });
}

/** VS Code calls this. */
export async function run(): Promise<void> {
  try {
    tell({ began: "waiting for the folders" });
    await foldersOpened();
    const { default: Mocha } = await import("mocha");
    const mocha = new Mocha({ timeout: 30_000, reporter: "dot" }).addFile(join(__dirname, "suite.cjs"));
    await new Promise((resolve) => {
      mocha
        .run(resolve)
        .on("test", (test) => tell({ began: test.fullTitle() }))
        .on("pass", (test) => tell({ title: test.fullTitle(), outcome: "passed" }))
        .on("pending", (test) => tell({ title: test.fullTitle(), outcome: "skipped" }))
        .on("fail", (test, error) => fail(test.fullTitle(), error));
    });
  } catch (error) {
    fail("loads", error);
  }
  tell({ finished: true });
}

/**
 * The browser edition reads a workspace file while it starts, and loses the folders if that is done too soon.
 * It reads the file again whenever that changes.
 */
async function foldersOpened(): Promise<void> {
  const { workspaceFile } = workspace;
  while (workspaceFile && !workspace.workspaceFolders?.length) {
    appendFileSync(workspaceFile.fsPath, "\n");
    await sleep(REREAD_INTERVAL_MS);
  }
}
