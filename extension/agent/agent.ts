import type { ToolCall } from "../chat/messages.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Shown } from "../edits/snapshots.ts";
import { messageOf } from "../errors.ts";
import type { Model } from "../models/model.ts";
import type { Entry, NewEntry } from "../sessions/entries.ts";
import { titleOf } from "../sessions/identity.ts";
import type { Session, SessionWriter } from "../sessions/session.ts";
import type { SessionStore } from "../sessions/store.ts";
import { builtInTools } from "../tools/index.ts";
import type { Workspace } from "../tools/workspace.ts";
import { describeTool } from "./calls.ts";
import { compact, HEADROOM } from "./compaction.ts";
import type { AgentEvent, TurnEnd } from "./events.ts";
import { runTurn } from "./loop.ts";
import { stayAwake } from "./stay-awake.ts";
import { SYSTEM_PROMPT } from "./system-prompt.ts";
import type { Turn } from "./turn.ts";

/** What a front end gives the agent to work with. */
export interface Environment {
  readonly store: SessionStore;
  readonly model: Model;
  readonly workspace: Workspace;
  readonly ripgrep: string;
  /** Asked for at the start of each turn. */
  readonly settings: () => { readonly editMode: EditMode; readonly thinking: boolean };
}

export interface Prompt {
  readonly text: string;
  readonly attachment?: string;
  /** Names what the attachment holds, for the user. */
  readonly labels?: string[];
  /** The lines that the attachment shows, which the model can then edit without a read. */
  readonly shown?: Shown[];
  /** Go ahead of other windows, and end as soon as a reply's edits succeed, without a closing word. */
  readonly endAfterEdit?: boolean;
}

const CUT_OFF = "Cut off before it reported back, and not run again. It may or may not have taken effect.";

/** What a session is first set up with. */
export function sessionSetup(editMode: EditMode) {
  return { editMode, system: SYSTEM_PROMPT, tools: builtInTools(editMode).map(describeTool) };
}

/**
 * Works on one session, a turn at a time. Without a session, the first prompt begins one.
 * How a turn ended, well or badly, is both its last event and its result.
 */
export class Agent {
  readonly #environment: Environment;
  readonly #listeners = new Set<(event: AgentEvent) => void>();
  #session: Session | undefined;
  #turn: AbortController | undefined;

  constructor(environment: Environment, session?: Session) {
    this.#environment = environment;
    this.#session = session;
  }

  get session(): Session | undefined {
    return this.#session;
  }

  get running(): boolean {
    return this.#turn !== undefined;
  }

  /** Whether the session belongs to other folders. It takes no turn until the user agrees to `continueHere`. */
  get isElsewhere(): boolean {
    const recorded = this.#session?.folders ?? [];
    return recorded.some((folder) => !this.#environment.workspace.folders.includes(folder));
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (event: AgentEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  send(prompt: Prompt): Promise<TurnEnd> {
    return this.#run(prompt, runTurn);
  }

  /** Lets the model read what will be sent along while the user still types. It takes back what is not sent. */
  anticipate({ attachment }: Pick<Prompt, "attachment">): void {
    if (this.running) return;
    const { model, settings } = this.#environment;
    const { editMode, thinking } = settings();
    const { system, tools } = this.#session?.header ?? sessionSetup(editMode);
    const messages = [...(this.#session?.context ?? []), { role: "user", text: "", attachment } as const];
    const { id: session = "", header } = this.#session ?? {};
    model.anticipate({
      session,
      forkedFrom: header?.forkedFrom,
      system,
      tools,
      messages,
      thinking,
      headroom: HEADROOM,
    });
  }

  /** Goes on with a turn that failed or was cut off. */
  resume(): Promise<TurnEnd> {
    return this.#run(undefined, runTurn);
  }

  compact(): Promise<TurnEnd> {
    return this.#run(undefined, (turn) => {
      const usage = turn.session.context.findLast((entry) => entry.role === "assistant")?.usage;
      if (!usage) throw new Error("There is nothing to compact.");
      return compact(turn, usage.limit, usage.tokens);
    });
  }

  stop(): void {
    this.#turn?.abort();
  }

  async continueHere(): Promise<void> {
    await this.#session?.write(async (writer) => {
      await writer.set({ folders: [...this.#environment.workspace.folders] });
      const text = "This session has moved to another workspace. Files that you read before may differ here.";
      this.#emit({ type: "message", message: await writer.append({ role: "note", text }) });
    });
  }

  async #run(prompt: Prompt | undefined, work: (turn: Turn) => Promise<void>): Promise<TurnEnd> {
    if (this.#turn) throw new Error("The agent is still at work.");
    const { signal } = (this.#turn = new AbortController());
    const allowSleep = stayAwake();
    let end: TurnEnd;
    try {
      const session = (this.#session ??= await this.#begin(prompt));
      await session.write(async (writer) => work(await this.#openTurn(session, writer, prompt, signal)));
      end = { outcome: signal.aborted ? "stopped" : "finished" };
    } catch (error) {
      end = { outcome: "failed", message: messageOf(error) };
    }
    allowSleep();
    if (this.#session) this.#environment.model.endTurn(this.#session.id);
    this.#turn = undefined;
    this.#emit({ type: "end", ...end });
    return end;
  }

  #begin(prompt: Prompt | undefined): Promise<Session> {
    if (!prompt) throw new Error("The session has not begun.");
    const { store, workspace, settings } = this.#environment;
    return store.create({
      title: titleOf(prompt.text),
      folders: [...workspace.folders],
      ...sessionSetup(settings().editMode),
    });
  }

  async #openTurn(
    session: Session,
    writer: SessionWriter,
    prompt: Prompt | undefined,
    signal: AbortSignal,
  ): Promise<Turn> {
    const { model, workspace, ripgrep, settings } = this.#environment;
    const emit = (event: AgentEvent) => this.#emit(event);
    const record = async (message: NewEntry) =>
      emit({ type: "message", message: await writer.append(message) });

    if (this.isElsewhere) throw new Error(`This session belongs to ${session.folders.join(", ")}.`);
    if (session.folders.length !== workspace.folders.length)
      await writer.set({ folders: [...workspace.folders] });
    emit({ type: "start", session: session.id });
    for (const { id } of unansweredCalls(session.entries)) {
      await record({ role: "tool", callId: id, text: CUT_OFF, failed: true });
    }
    const { endAfterEdit = false, text, ...sentAlong } = prompt ?? {};
    if (text !== undefined) await record({ role: "user", text, ...sentAlong });

    const origin = {
      session: session.id,
      turn: session.entries.findLast(({ role }) => role === "user")?.id ?? "",
    };
    const tools = builtInTools(session.header.editMode);
    const context = { workspace, origin, ripgrep, signal };
    return {
      session,
      model,
      tools,
      context,
      thinking: settings().thinking,
      inline: endAfterEdit,
      record,
      emit,
    };
  }

  #emit(event: AgentEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}

/** The calls that a crash left without a result. */
function unansweredCalls(entries: readonly Entry[]): ToolCall[] {
  const reply = entries.findLast((entry) => entry.role === "assistant");
  if (!reply) return [];
  const since = entries.slice(entries.lastIndexOf(reply));
  return reply.calls.filter(({ id }) => !since.some((entry) => entry.role === "tool" && entry.callId === id));
}
