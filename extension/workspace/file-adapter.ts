import type { Disposable } from "../base/emitter.ts";
import type { Codec } from "./codec.ts";
import type { DiskFile } from "./disk.ts";

/** A file at one moment, as the user sees it. */
export interface FileState {
  readonly path: string;
  /** The text of the unsaved buffer if there is one, or else of the disk. Undefined if there is no such file. */
  readonly text: string | undefined;
  /** See `TextFile`. */
  readonly encodingError?: string;
  readonly isUnsaved: boolean;
  readonly codec: Codec;
  readonly disk: DiskFile | undefined;
}

export interface NewContent {
  readonly text: string;
  readonly bytes: Uint8Array;
  /** The permission bits to use if the file has to be created. */
  readonly mode?: number;
}

/** Why a file is inspected. An editor opens the file to change it, but avoids that for the other purposes. */
export type InspectionPurpose = "read" | "change" | "track";

export type FileEvent =
  | { readonly type: "edited"; readonly path: string }
  /** The user has saved, created or deleted this file or folder. */
  | { readonly type: "saved"; readonly path: string }
  | { readonly type: "renamed"; readonly from: string; readonly to: string }
  | { readonly type: "foldersChanged" };

/** Reports the errors that one edit brings into a file. It is created just before the edit. */
export interface ErrorWatch {
  /** Whether the file still has the text that the edit left. */
  readonly isCurrent: boolean;
  /** Is called once the edit has been made. */
  begin(): Promise<void>;
  /** Resolves once the language server has had time to check the edit. */
  checked(): Promise<void>;
  /** Returns messages for the model about the errors that have not been reported yet. */
  take(): Promise<string[]>;
}

/**
 * All that differs between files in an editor and files on plain disk. The rules for changing them are in
 * `review/`. Paths are absolute, with links resolved. Only an editor has the optional members.
 */
export interface FileAdapter {
  readonly folders: readonly string[];
  /** Throws for a file that is binary or too large. */
  inspect(path: string, purpose: InspectionPurpose): Promise<FileState>;
  /** Without an encoding, returns the default codec for that path. Throws if the encoding is not supported. */
  codecFor(path: string, encoding?: string): Codec;
  /**
   * Writes a file that `inspect` returned, or deletes it if there is no content. Resolves with false, having
   * changed nothing, if the file has changed since it was inspected.
   */
  write(file: FileState, content: NewContent | undefined): Promise<boolean>;
  move(from: string, to: string): Promise<void>;
  /** Returns the files that have unsaved changes. */
  unsaved(): string[];

  /** Tells this window's unsaved buffers from those of other windows. It stays the same across a reload. */
  readonly windowId?: string;
  /** Reports what the user does in the editor. Changes on disk need not be reported. */
  onDidChange?(listener: (event: FileEvent) => void): Disposable;
  waitForTypingPause?(path: string, signal?: AbortSignal): Promise<void>;
  /** Throws if the editor's settings make the file read-only. */
  refuseIfReadOnly?(path: string): void;
  /** See `Workspace`. */
  legacyEncodingIn?(folder: string): string | undefined;
  /** The new watch also reports the errors that the `previous` watch of this file has not reported yet. */
  watchErrors?(path: string, previous: ErrorWatch | undefined): ErrorWatch;
}
