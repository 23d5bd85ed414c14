import type { AssistantMessage, Conversation, ReplyPart } from "../dialects/messages.ts";

export interface ReplyRequest extends Conversation {
  readonly session: string;
  /** A session with the same beginning, whose saved state may serve this one. */
  readonly forkedFrom?: string;
  /** The share of the context to leave free. A reply that gets there, or cannot start, is `out-of-room`. */
  readonly headroom: number;
  /** Asks for text alone, without reasoning or calls, and for room for this many tokens of it. */
  readonly textLimit?: number;
  /** Goes ahead of other windows' requests: the user is waiting at the cursor. */
  readonly urgent?: boolean;
}

export type ReplyEvent =
  | ReplyPart
  /** Another window's reply goes first. */
  | { readonly type: "waiting" }
  | { readonly type: "loading"; readonly fraction: number }
  /** `done` of the `total` new tokens are evaluated; `cached` others needed no work. */
  | { readonly type: "prefill"; readonly done: number; readonly total: number; readonly cached: number }
  /** How many tokens of this reply have been sampled. Comes a few times a second. A server's are estimated. */
  | { readonly type: "decoded"; readonly tokens: number; readonly estimated?: true }
  /** The reply begins anew: its parts so far are void. */
  | { readonly type: "restart" }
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
  /**
   * Says how the next request is likely to begin, so that this much can be evaluated meanwhile.
   * The session is "" while it has yet to begin. It never fails, and may do nothing.
   */
  prefetch(request: ReplyRequest): void;
  /** Says that a session needs no more replies for now. */
  endTurn(session: string): void;
}
