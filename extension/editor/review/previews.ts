import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import { baselineOf } from "../../review/changes.ts";
import type { PendingFile } from "../../review/pending-file.ts";
import type { ReviewTracker } from "../../review/tracker.ts";
import { uriOf } from "../workspace/documents.ts";
import { inspect } from "../workspace/open-file.ts";

const PREVIEW_SCHEME = "ds4-review";
/** The manifest puts Accept and Reject in the title bar of diffs with this scheme. */
const PROPOSAL_SCHEME = "ds4-proposal";
const ORIGINAL = "original";

/** Provides the read-only sides of diffs: a file without its pending changes, or a text that awaits approval. */
export class Previews implements vscode.TextDocumentContentProvider, vscode.Disposable {
  readonly #changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.#changed.event;
  readonly #tracker: ReviewTracker;
  readonly #offeredTexts = new Map<string, string>();
  readonly #registrations: vscode.Disposable;

  constructor(tracker: ReviewTracker) {
    this.#tracker = tracker;
    this.#registrations = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(PREVIEW_SCHEME, this),
      vscode.workspace.registerTextDocumentContentProvider(PROPOSAL_SCHEME, this),
      tracker.onDidChange(() => {
        for (const { uri } of vscode.workspace.textDocuments)
          if (uri.scheme === PREVIEW_SCHEME && uri.query === ORIGINAL) this.#changed.fire(uri);
      }),
    );
  }

  async provideTextDocumentContent({ fsPath, query }: vscode.Uri): Promise<string> {
    if (query !== ORIGINAL) return this.#offeredTexts.get(query) ?? "";
    await this.#tracker.settled();
    const file = this.#tracker.at(fsPath);
    return (file ? baselineOf(file.review) : (await inspect(fsPath, "track")).text) ?? "";
  }

  /** Returns a URI under which the editor can show this text, until it is disposed of. */
  offer(path: string, text: string): { uri: vscode.Uri; dispose: () => void } {
    const query = randomUUID();
    this.#offeredTexts.set(query, text);
    return { uri: previewUri(path, query, PROPOSAL_SCHEME), dispose: () => this.#offeredTexts.delete(query) };
  }

  dispose(): void {
    this.#registrations.dispose();
    this.#changed.dispose();
  }
}

export async function showDiff(file: PendingFile): Promise<void> {
  await vscode.commands.executeCommand(
    "vscode.diff",
    ...sidesOf(file),
    `${basename(file.path)} (DS4 changes)`,
  );
}

export async function showAllDiffs(files: readonly PendingFile[]): Promise<void> {
  const resources = files.map((file) => [uriOf(file.path), ...sidesOf(file)]);
  await vscode.commands.executeCommand("vscode.changes", "DS4 changes", resources);
}

function sidesOf({ path, kind }: PendingFile): [original: vscode.Uri, current: vscode.Uri] {
  return [previewUri(path, ORIGINAL), kind === "deleted" ? previewUri(path, "deleted") : uriOf(path)];
}

function previewUri(path: string, query: string, scheme = PREVIEW_SCHEME): vscode.Uri {
  return vscode.Uri.file(path).with({ scheme, query });
}
