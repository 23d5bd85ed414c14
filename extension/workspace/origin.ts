/** Who makes a change. */
export interface Origin {
  readonly session: string;
  /** Identifies the user's prompt that began the turn. */
  readonly turn: string;
}
