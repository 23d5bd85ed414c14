import type { AssistantMessage, Conversation, ReplyPart } from "../chat/messages.ts";

export interface ReplyRequest extends Conversation {
  readonly session: string;
}

export type ReplyEvent =
  | ReplyPart
  /** Another window's reply goes first. */
  | { readonly type: "waiting" }
  | { readonly type: "loading"; readonly fraction: number }
  /** `done` of the `total` new tokens are evaluated; `cached` others needed no work. */
  | { readonly type: "prefill"; readonly done: number; readonly total: number; readonly cached: number }
  /** Something that the user should know, such as why the GPU is not in use. */
  | { readonly type: "notice"; readonly text: string };

/** Where replies come from. */
export interface Model {
  /** On abort, resolves with what was said until then. Rejects with a message for the user. */
  reply(
    request: ReplyRequest,
    onEvent: (event: ReplyEvent) => void,
    signal: AbortSignal,
  ): Promise<AssistantMessage>;
}
