// What the panel shows of the model. Types alone, so that the webview can import them.

export interface ModelView {
  /** The chosen model's name, or "" while there is none. */
  readonly name: string;
  /** The hosts, other than this machine, of the running turns and of the chosen model. */
  readonly remoteHost?: string;
  /** First run's steps, or a download that is under way. All of it is plain text. */
  readonly cards: readonly Card[];
}

export interface Card {
  readonly key: string;
  readonly title: string;
  readonly lines: readonly string[];
  /** From 0 to 1. */
  readonly progress?: number;
  readonly problem?: string;
  readonly actions: readonly CardAction[];
}

export interface CardAction {
  /** What the panel sends back when the button is pressed. */
  readonly id: string;
  readonly label: string;
  readonly primary?: boolean;
}
