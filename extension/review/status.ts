// What a front end lists of a review. Types alone, so that the webview can import them.

export interface ChangedFile {
  readonly path: string;
  readonly label: string;
  readonly kind: "edited" | "created" | "deleted" | "moved";
  readonly added: number;
  readonly removed: number;
}

/** Whether a turn changed files and, if so, whether that has been undone. */
export type TurnState = "unchanged" | "changed" | "undone";
