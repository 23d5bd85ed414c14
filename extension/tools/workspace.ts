/** Who makes a change. */
export interface Origin {
  readonly session: string;
  /** Identifies the user's prompt that began the turn. */
  readonly turn: string;
}

/** The files that tools work on: the editor's documents, or the disk. */
export interface Workspace {
  readonly folders: readonly string[];
  /** What this session's model has yet to hear, such as a rejected edit. Each item is handed out once. */
  takeNews(session: string): Promise<string[]>;
}
