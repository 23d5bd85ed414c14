// Mentions of the workspace's state as a whole.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { workspaceFolders } from "../../settings.ts";
import type { Mention } from "./mention.ts";
import { textAttachment } from "./mention.ts";

const LONGEST_DIFF_BYTES = 64 * 2 ** 20;

export const STATE_MENTIONS: readonly Mention[] = [
  {
    name: "problems",
    label: "problems",
    detail: "Errors and warnings",
    icon: "warning",
    attachment: () => textAttachment("Problems", "The editor's errors and warnings:", problems().join("\n")),
  },
  {
    name: "diff",
    label: "diff",
    detail: "Changes since the last commit",
    icon: "git-compare",
    attachment: async () => textAttachment("Git diff", "git diff HEAD:", await gitDiff()),
  },
];

function problems(): string[] {
  return vscode.languages
    .getDiagnostics()
    .flatMap(([uri, diagnostics]) =>
      diagnostics
        .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
        .map(
          ({ range, message }) =>
            `${vscode.workspace.asRelativePath(uri)}:${range.start.line + 1}: ${message}`,
        ),
    );
}

async function gitDiff(): Promise<string> {
  const diff = ["diff", "--no-color", "--no-ext-diff", "--relative", "HEAD", "--"];
  const results = await Promise.allSettled(
    workspaceFolders().map((cwd) => promisify(execFile)("git", diff, { cwd, maxBuffer: LONGEST_DIFF_BYTES })),
  );
  const diffs = results.flatMap((result) => (result.status === "fulfilled" ? [result.value.stdout] : []));
  if (diffs.length === 0)
    throw new Error("There is no git diff: it takes a repository with a commit, and changes under 64 MB.");
  return diffs.join("");
}
