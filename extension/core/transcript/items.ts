// The transcript as a front end draws it. Types alone, so that the webview can import them.
import type { Question } from "../../agent/approvals/question.ts";
import type { ReplyPart } from "../../dialects/messages.ts";

export type TranscriptChange =
  /** A new item, or a new state of the item with that key. */
  | { readonly type: "put"; readonly item: Item }
  | { readonly type: "grow"; readonly key: number; readonly part: ReplyPart };

export type Item = PromptItem | ReplyItem | NoteItem | NoticeItem;

export interface Placed {
  /** The item's index in the whole transcript, of which the webview holds only the end. */
  readonly key: number;
  /** The key of the prompt that began the item's turn. */
  readonly turn?: number;
}

export interface PromptItem extends Placed {
  readonly kind: "prompt";
  readonly text: string;
  readonly labels: readonly string[];
}

export interface ReplyItem extends Placed {
  readonly kind: "reply";
  readonly reasoning: string;
  readonly reasoningMs?: number;
  readonly text: string;
  readonly calls: readonly Call[];
  readonly state: "sampling" | "complete" | "stopped";
}

export interface Call {
  readonly name: string;
  readonly arguments: Readonly<Record<string, string>>;
  readonly state: "sampling" | "pending" | "running" | "done" | "failed";
  /** While the call runs, its output so far. */
  readonly result: string;
  readonly diff?: string;
  readonly clipped: boolean;
  readonly question?: OpenQuestion;
}

export interface OpenQuestion extends Question {
  readonly id: string;
}

/** What the product told the model. */
export interface NoteItem extends Placed {
  readonly kind: "note";
  readonly text: string;
  readonly compaction: boolean;
  /** What the turn's commands changed. */
  readonly changedFiles?: readonly string[];
  readonly clipped: boolean;
}

/** What the product tells the user. It is no part of the journal. */
export interface NoticeItem extends Placed {
  readonly kind: "notice";
  /** Only help, which quotes nobody, is Markdown. */
  readonly severity: "info" | "error" | "help";
  readonly text: string;
}

/** Where a hunk of an edit goes, in the model's words. */
export interface HunkPlace {
  readonly path: string;
  readonly header: string;
  readonly crc?: string;
}
