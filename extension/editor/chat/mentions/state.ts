// Mentions of the workspace's state as a whole.
import * as vscode from "vscode";
import { isSensitive } from "../../approvals/permissions.ts";
import { workspaceFolders } from "../../settings.ts";
import { diffOf } from "../../../workspace/git-diff.ts";
import type { Mention } from "./mention.ts";
import { textAttachment } from "./mention.ts";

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
    .filter(([uri, diagnostics]) => diagnostics.length > 0 && !isSensitive(uri.fsPath))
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
  const results = await Promise.allSettled(workspaceFolders().map((folder) => diffOf(folder, isSensitive)));
  const diffs = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  if (diffs.length === 0)
    throw new Error("There is no git diff: it takes a repository with a commit, and changes under 64 MB.");
  return diffs.join("");
}
