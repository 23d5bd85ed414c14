import type { Thinking } from "../dialects/messages.ts";
import type { Model, ReplyRequest } from "../models/model.ts";
import type { NewEntry } from "../sessions/entries.ts";
import type { Session } from "../sessions/session.ts";
import type { ChangedFiles } from "../workspace/shell/changed-files.ts";
import type { PathAccess, Tool, ToolContext } from "../tools/tool.ts";
import type { Ask, PermissionChecker } from "./approvals/permission-checker.ts";
import type { AgentEvent } from "./events.ts";
import type { PromptQueue } from "./prompts.ts";

/** The reason for a stop that the user did not ask for. The turn stays unfinished, to be continued. */
export const CUT_OFF = new Error("The window has closed.");

/** All that the work on one prompt needs. */
export interface Turn {
  readonly session: Session;
  readonly model: Model;
  readonly tools: readonly Tool[];
  /** The part of a call's context that holds for the whole turn. */
  readonly context: Omit<ToolContext, "snapshots" | "origin" | "showOutput" | keyof PathAccess>;
  readonly checker: PermissionChecker;
  readonly queue: PromptQueue;
  readonly changedFiles: ChangedFiles;
  readonly thinking: Thinking;
  /** The user waits at the cursor: go ahead of other windows, and end as soon as a reply's edits succeed. */
  readonly inline: boolean;
  /** How to ask the user about a call, if they can be asked. */
  readonly askAbout: (callId: string) => Ask | undefined;
  /** Journals the instructions and changes of mode that the model lacks. */
  readonly brief: () => Promise<void>;
  readonly record: (message: NewEntry) => Promise<void>;
  readonly emit: (event: AgentEvent) => void;
}

/** The share of the context that replies leave free, so that a summary can be made on the live cache. */
export const HEADROOM = 0.15;

export function nextRequest(turn: Turn): ReplyRequest {
  return requestFor(turn, { messages: turn.session.context, headroom: HEADROOM });
}

export function requestFor(
  { session, thinking, inline }: Turn,
  asked: Pick<ReplyRequest, "messages" | "headroom" | "textLimit">,
): ReplyRequest {
  const { system, tools, forkedFrom } = session.header;
  return { session: session.id, forkedFrom, system, tools, thinking, urgent: inline, ...asked };
}
