/** Who makes a change. */
export interface Origin {
  readonly session: string;
  /** Identifies the user's prompt that began the turn. */
  readonly turn: string;
}

/** A change that waits for approval. A text is absent where the file does not exist. */
export type ProposedChange =
  | { readonly path: string; readonly before: string | undefined; readonly after: string | undefined }
  | { readonly from: string; readonly to: string };

export interface ChangeRequest {
  /** Given if the user wants to approve each change before it is made. It throws unless they do. */
  readonly approve?: (change: ProposedChange) => Promise<void>;
  readonly origin: Origin;
  readonly signal: AbortSignal;
}

export interface TextFile {
  readonly text: string;
  /** Why the text is not true to the file's bytes. Such a file can be read, but not changed. */
  readonly flaw?: string;
}

/** A file's new text, and whatever else its maker wants back. */
export interface Revision {
  readonly text: string;
}

export interface Changed<Result> {
  /** The revision that was applied. */
  readonly revision: Result;
  /** What the model should know, such as that the file was left unsaved. */
  readonly remarks: readonly string[];
}

/**
 * The files that tools work on: the editor's documents, or the disk. Paths come from `confine`.
 * Whatever cannot be done throws a message for the model, and leaves the file as it was.
 */
export interface Workspace {
  readonly folders: readonly string[];
  /** As the user sees it, unsaved changes included. Nothing if there is no such file. */
  read(path: string): Promise<TextFile | undefined>;
  /** The encoding of this folder's files, where it is a legacy one: by its WHATWG name, such as `shift_jis`. */
  legacyEncodingIn?(folder: string): string | undefined;
  /** The files that differ from what is on disk. */
  unsaved(): Promise<string[]>;
  /** Creates or changes a file. `revise` is called again if the text changes before its revision is in. */
  change<Result extends Revision>(
    path: string,
    revise: (text: string | undefined) => Result,
    request: ChangeRequest,
  ): Promise<Changed<Result>>;
  delete(path: string, request: ChangeRequest): Promise<void>;
  move(from: string, to: string, request: ChangeRequest): Promise<void>;
  /** What this session's model has yet to hear, such as a rejected edit. Each item is handed out once. */
  takeFeedback(session: string): Promise<string[]>;
  /** Resolves once a turn's edits have had time to be checked. */
  awaitChecks?(origin: Origin): Promise<void>;
  /** Of the news, only the errors that a turn's edits have brought. */
  takeErrors?(origin: Origin): Promise<string[]>;
}
