import type { Model, ReplyRequest } from "../models/model.ts";
import type { NewEntry } from "../sessions/entries.ts";
import type { Session } from "../sessions/session.ts";
import type { Tool, ToolContext } from "../tools/tool.ts";
import type { AgentEvent } from "./events.ts";

/** All that the work on one prompt needs. */
export interface Turn {
  readonly session: Session;
  readonly model: Model;
  readonly tools: readonly Tool[];
  readonly context: Omit<ToolContext, "snapshots">;
  readonly thinking: boolean;
  /** The user waits at the cursor: go ahead of other windows, and end as soon as a reply's edits succeed. */
  readonly inline: boolean;
  readonly record: (message: NewEntry) => Promise<void>;
  readonly emit: (event: AgentEvent) => void;
}

export function requestFor(
  { session, thinking, inline }: Turn,
  asked: Pick<ReplyRequest, "messages" | "headroom" | "textLimit">,
): ReplyRequest {
  const { system, tools, forkedFrom } = session.header;
  return { session: session.id, forkedFrom, system, tools, thinking, urgent: inline, ...asked };
}
