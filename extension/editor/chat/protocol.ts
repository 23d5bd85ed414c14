// All that passes between the extension host, which owns the chat's state, and the webview, which draws it.
import * as z from "zod";
import type { Mode, Question } from "../../agent/approvals/question.ts";
import type { ReplyPart, Thinking } from "../../chat/messages.ts";
import type { ModelView } from "../models/view.ts";

/** The commands that the panel's buttons may run, each without its `ds4.` prefix. */
const panelCommand = z.enum([
  "selectModel",
  "openFolder",
  "toggleThinking",
  "stop",
  "continue",
  "selectMode",
  "newSession",
]);

/** Where a hunk of an edit goes, in the model's words. */
const hunkPlace = z.object({ path: z.string(), header: z.string(), crc: z.string().optional() });

/** What the webview may ask for. It shows the model's words, so the host trusts nothing else from it. */
export const request = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready") }),
  z.object({ type: z.literal("focused"), hasFocus: z.boolean() }),
  z.object({ type: z.literal("send"), text: z.string() }),
  z.object({ type: z.literal("draft"), text: z.string() }),
  z.object({ type: z.literal("revise"), turn: z.number(), text: z.string() }),
  z.object({ type: z.literal("detach"), label: z.string() }),
  z.object({ type: z.literal("suggest"), query: z.string() }),
  z.object({ type: z.literal("mention"), mention: z.string() }),
  z.object({
    type: z.literal("review"),
    action: z.enum(["accept", "reject", "showDiff"]),
    path: z.string().optional(),
  }),
  z.object({
    type: z.literal("answer"),
    id: z.string(),
    choice: z.enum(["once", "always", "deny"]),
    reason: z.string().optional(),
  }),
  z.object({ type: z.literal("unqueue"), id: z.string(), edit: z.boolean() }),
  z.object({ type: z.literal("modelAction"), id: z.string() }),
  z.object({ type: z.literal("undoState"), turn: z.number() }),
  z.object({ type: z.literal("undo"), turn: z.number() }),
  z.object({ type: z.literal("redo"), turn: z.number() }),
  z.object({ type: z.literal("retry"), turn: z.number() }),
  z.object({ type: z.literal("fork"), turn: z.number() }),
  z.object({ type: z.literal("edit"), turn: z.number(), text: z.string() }),
  z.object({ type: z.literal("earlier"), before: z.number() }),
  z.object({ type: z.literal("recent") }),
  z.object({ type: z.literal("switch"), id: z.string() }),
  z.object({ type: z.literal("command"), name: panelCommand }),
  z.object({
    type: z.literal("open"),
    path: z.string(),
    line: z.int().positive().optional(),
    lastLine: z.int().positive().optional(),
  }),
  z.object({ type: z.literal("openWhole"), key: z.number(), call: z.number().optional() }),
  z.object({ type: z.literal("replaced"), hunk: hunkPlace }),
  z.object({ type: z.literal("copy"), text: z.string() }),
  z.object({ type: z.literal("insert"), text: z.string() }),
]);

export type Request = z.infer<typeof request>;
export type HunkPlace = z.infer<typeof hunkPlace>;
export type PanelCommand = z.infer<typeof panelCommand>;

/** What the host tells the webview. */
export type Update =
  | TranscriptChange
  /** The end of the transcript, in place of all that was shown. */
  | { readonly type: "reset"; readonly items: readonly Item[] }
  | { readonly type: "earlier"; readonly items: readonly Item[] }
  | { readonly type: "status"; readonly status: Status }
  | { readonly type: "activity"; readonly activity: Activity }
  | { readonly type: "draft"; readonly text: string }
  | { readonly type: "history"; readonly prompts: readonly string[] }
  | { readonly type: "suggestions"; readonly query: string; readonly suggestions: readonly Suggestion[] }
  | { readonly type: "changes"; readonly files: readonly ChangedFile[] }
  | { readonly type: "undoState"; readonly turn: number; readonly state: UndoState }
  | { readonly type: "replaced"; readonly hunk: HunkPlace; readonly lines: readonly string[] }
  | { readonly type: "recent"; readonly sessions: readonly RecentSession[] }
  /** Why the last thing that the user asked for was not done. */
  | { readonly type: "problem"; readonly text: string }
  | { readonly type: "focus" };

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

export interface Status {
  readonly hasFolder: boolean;
  readonly model: ModelView;
  readonly thinking: Thinking;
  readonly mode: Mode;
  readonly queue: readonly { readonly id: string; readonly text: string }[];
  /** How many of the session's commands are running. */
  readonly jobs: number;
  /** The labels of what will go along with the next prompt. */
  readonly chips: readonly string[];
  /** The last turn lacks its end, and can be continued. */
  readonly unfinished: boolean;
  /** Another window or the command line runs a turn in this session. */
  readonly isAtWorkElsewhere: boolean;
  readonly usage?: { readonly tokens: number; readonly limit: number };
}

export interface Suggestion {
  readonly label: string;
  readonly detail: string;
  readonly icon?: string;
  /** Takes the place of what was typed. */
  readonly text: string;
  /** What to ask for when it is picked. Without this, the suggestion is a command. */
  readonly mention?: string;
}

export interface ChangedFile {
  readonly path: string;
  readonly label: string;
  readonly kind: string;
  readonly added: number;
  readonly removed: number;
}

export interface RecentSession {
  readonly id: string;
  readonly title: string;
  readonly age: string;
}

export type UndoState = "unchanged" | "changed" | "undone";

export type Activity =
  | { readonly phase: "idle"; readonly ending?: "finished" | "stopped" | "failed" }
  | { readonly phase: "starting" | "requesting" | "waiting" | "working" | "asking" }
  | { readonly phase: "loading"; readonly fraction: number; readonly secondsLeft?: number }
  | {
      readonly phase: "prefill";
      readonly done: number;
      readonly total: number;
      readonly cached: number;
      readonly secondsLeft?: number;
    }
  | {
      readonly phase: "replying" | "compacting";
      readonly cached: number;
      readonly tokensPerSecond?: number;
      readonly estimated?: true;
    };
