import type * as vscode from "vscode";
import type { Origin } from "../../workspace/workspace.ts";

export interface ChangedFile {
  readonly path: string;
  readonly label: string;
  readonly kind: "edited" | "created" | "deleted" | "moved";
  readonly added: number;
  readonly removed: number;
}

/** What the chat needs of review. Without a path, an action takes all files. Actions show their own errors. */
export interface Review {
  /** Those with pending changes, from any session. */
  files(): ChangedFile[];
  /** The files, or a turn's state, changed. */
  readonly onDidChange: vscode.Event<void>;
  accept(path?: string): Promise<void>;
  reject(path?: string): Promise<void>;
  showDiff(path?: string): Promise<void>;
  turnState(origin: Origin): Promise<"unchanged" | "changed" | "undone">;
  undoTurn(origin: Origin): Promise<void>;
  redoTurn(origin: Origin): Promise<void>;
}
