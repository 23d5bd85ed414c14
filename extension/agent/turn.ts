import type { Thinking } from "../dialects/messages.ts";
import type { Model, ReplyRequest } from "../models/model.ts";
import type { NewEntry } from "../sessions/entries.ts";
import type { Session } from "../sessions/session.ts";
import type { PathAccess, Tool, ToolContext } from "../tools/tool.ts";
import type { Ask, PermissionChecker } from "./approvals/permission-checker.ts";
import type { AgentEvent } from "./events.ts";
import type { QueuedPrompts } from "./prompts.ts";

/** The abort reason for a stop that the user did not ask for. Such a turn stays unfinished, and can be continued. */
export const INTERRUPTED = new Error("The window has closed.");

/** A turn is the work on one prompt: replies and their calls, until the model has finished. This is its state. */
export interface Turn {
  readonly session: Session;
  readonly model: Model;
  readonly tools: readonly Tool[];
  /** The part of a call's context that holds for the whole turn. */
  readonly context: Omit<ToolContext, "seenFiles" | "origin" | "showOutput" | keyof PathAccess>;
  readonly checker: PermissionChecker;
  readonly queue: QueuedPrompts;
  readonly thinking: Thinking;
  readonly thinkingBudget?: number;
  /** Returns the signal by which the user ends the reasoning of the reply that is about to be requested. */
  readonly nextAnswerNow: () => AbortSignal;
  /** It is an inline edit. See `Prompt.isInline`. */
  readonly isInline: boolean;
  /** Gives the function that asks the user about a call. */
  readonly askAbout: (callId: string) => Ask;
  /** Journals the instructions and changes of mode that the model lacks. */
  readonly recordInstructions: () => Promise<void>;
  /** Appends a message to the journal, and tells the front end. */
  readonly record: (message: NewEntry) => Promise<void>;
  readonly emit: (event: AgentEvent) => void;
}

/** The share of the context that replies leave free, so that a compaction's summary still fits after them. */
export const HEADROOM = 0.15;

export function nextRequest(turn: Turn): ReplyRequest {
  return requestFor(turn, { messages: turn.session.context, headroom: HEADROOM });
}

export function requestFor(
  { session, thinking, thinkingBudget, isInline }: Turn,
  asked: Pick<ReplyRequest, "messages" | "headroom" | "textLimit">,
): ReplyRequest {
  const { system, tools, forkedFrom } = session.header;
  return {
    session: session.id,
    forkedFrom,
    system,
    tools,
    thinking,
    thinkingBudget,
    urgent: isInline,
    ...asked,
  };
}
