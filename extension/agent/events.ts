import type { ReplyEvent } from "../models/model.ts";
import type { Entry } from "../sessions/entries.ts";

export type TurnEnd =
  { readonly outcome: "finished" | "stopped" } | { readonly outcome: "failed"; readonly message: string };

/** All that a front end hears of a turn. */
export type AgentEvent =
  | { readonly type: "start"; readonly session: string }
  | ReplyEvent
  /** A message is in the journal. An assistant's message takes the place of the parts that were streamed. */
  | { readonly type: "message"; readonly message: Entry }
  /** The model is summarizing the conversation. A note with `compaction` follows, unless that fails. */
  | { readonly type: "compacting" }
  | { readonly type: "running"; readonly callId: string }
  | ({ readonly type: "end" } & TurnEnd);
