// All that passes between the extension host, which owns the chat's state, and the webview, which draws it.
import * as z from "zod";
import type { ReplyPart } from "../../chat/messages.ts";

/** The commands that the panel's buttons may run, each without its `ds4.` prefix. */
const panelCommand = z.enum(["selectModel", "openFolder", "toggleThinking", "stop"]);

/** What the webview may ask for. It shows the model's words, so the host trusts nothing else from it. */
export const request = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready") }),
  z.object({ type: z.literal("send"), text: z.string() }),
  z.object({ type: z.literal("draft"), text: z.string() }),
  z.object({ type: z.literal("detach"), label: z.string() }),
  z.object({ type: z.literal("earlier"), before: z.number() }),
  z.object({ type: z.literal("command"), name: panelCommand }),
  z.object({
    type: z.literal("open"),
    path: z.string(),
    line: z.int().positive().optional(),
    lastLine: z.int().positive().optional(),
  }),
  z.object({ type: z.literal("openWhole"), key: z.number(), call: z.number().optional() }),
  z.object({ type: z.literal("copy"), text: z.string() }),
  z.object({ type: z.literal("insert"), text: z.string() }),
]);

export type Request = z.infer<typeof request>;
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
  /** Why the last thing that the user asked for was not done. */
  | { readonly type: "problem"; readonly text: string }
  | { readonly type: "focus" };

export type TranscriptChange =
  /** A new item, or a new state of the item with that key. */
  | { readonly type: "put"; readonly item: Item }
  | { readonly type: "grow"; readonly key: number; readonly part: ReplyPart };

/** An item's key is its place in the whole transcript, of which the webview holds only the end. */
export type Item = PromptItem | ReplyItem | NoteItem | NoticeItem;

export interface PromptItem {
  readonly kind: "prompt";
  readonly key: number;
  readonly text: string;
  readonly labels: readonly string[];
  readonly clipped: boolean;
}

export interface ReplyItem {
  readonly kind: "reply";
  readonly key: number;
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
  readonly result: string;
  readonly clipped: boolean;
}

/** What the product told the model. */
export interface NoteItem {
  readonly kind: "note";
  readonly key: number;
  readonly text: string;
  readonly compaction: boolean;
  readonly clipped: boolean;
}

/** What the product tells the user. It is no part of the journal. */
export interface NoticeItem {
  readonly kind: "notice";
  readonly key: number;
  readonly severity: "info" | "error";
  readonly text: string;
}

export interface Status {
  /** What the user has to provide before the agent can work. */
  readonly missing?: "folder" | "model";
  readonly model: string;
  readonly thinking: boolean;
  /** The labels of what will go along with the next prompt. */
  readonly chips: readonly string[];
  readonly usage?: { readonly tokens: number; readonly limit: number };
}

export type Activity =
  | { readonly phase: "idle"; readonly ending?: "finished" | "stopped" | "failed" }
  | { readonly phase: "starting" | "waiting" | "working" }
  | { readonly phase: "loading"; readonly fraction: number; readonly secondsLeft?: number }
  | {
      readonly phase: "prefill";
      readonly done: number;
      readonly total: number;
      readonly cached: number;
      readonly secondsLeft?: number;
    }
  | { readonly phase: "replying"; readonly cached: number; readonly tokensPerSecond?: number };
