import type { ToolCall } from "../chat/messages.ts";
import type { EditMode } from "../edits/modes.ts";
import type { Shown } from "../edits/snapshots.ts";
import { Snapshots } from "../edits/snapshots.ts";
import { messageOf } from "../errors.ts";
import type { Model } from "../models/model.ts";
import type { Entry, NewEntry } from "../sessions/entries.ts";
import { titleOf } from "../sessions/identity.ts";
import type { Session, SessionWriter } from "../sessions/session.ts";
import type { SessionStore } from "../sessions/store.ts";
import { builtInTools } from "../tools/index.ts";
import type { Workspace } from "../tools/workspace.ts";
import { describeTool } from "./calls.ts";
import type { AgentEvent, TurnEnd } from "./events.ts";
import { runTurn } from "./loop.ts";
import { SYSTEM_PROMPT } from "./system-prompt.ts";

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
  /** The lines that the attachment shows, which the model can then edit without a read. */
  readonly shown?: Shown[];
  /** End as soon as a reply's edits succeed, without a closing word from the model. */
  readonly endAfterEdit?: boolean;
}

const CUT_OFF = "Cut off before it reported back, and not run again. It may or may not have taken effect.";

/** Works on one session, a turn at a time. Without a session, the first prompt begins one. */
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

  /** Returns the function that ends the subscription. */
  subscribe(listener: (event: AgentEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Runs a turn. How it ended, well or badly, is both its last event and its result. */
  async send(prompt: Prompt): Promise<TurnEnd> {
    if (this.#turn) throw new Error("The agent is still at work.");
    const { signal } = (this.#turn = new AbortController());
    let end: TurnEnd;
    try {
      const session = (this.#session ??= await this.#begin(prompt.text));
      await session.write((writer) => this.#work(session, writer, prompt, signal));
      end = { outcome: signal.aborted ? "stopped" : "finished" };
    } catch (error) {
      end = { outcome: "failed", message: messageOf(error) };
    }
    this.#turn = undefined;
    this.#emit({ type: "end", ...end });
    return end;
  }

  stop(): void {
    this.#turn?.abort();
  }

  #begin(prompt: string): Promise<Session> {
    const { store, workspace, settings } = this.#environment;
    const { editMode } = settings();
    const tools = builtInTools(editMode).map(describeTool);
    return store.create({
      title: titleOf(prompt),
      folders: [...workspace.folders],
      editMode,
      system: SYSTEM_PROMPT,
      tools,
    });
  }

  async #work(session: Session, writer: SessionWriter, prompt: Prompt, signal: AbortSignal): Promise<void> {
    const { model, workspace, ripgrep, settings } = this.#environment;
    const { endAfterEdit = false, ...message } = prompt;
    const snapshots = new Snapshots();
    const remember = ({ shown = [] }: Entry) => {
      for (const lines of shown) snapshots.record(lines);
    };
    const record = async (message: NewEntry) => {
      const entry = await writer.append(message);
      remember(entry);
      this.#emit({ type: "message", message: entry });
    };

    this.#emit({ type: "start", session: session.id });
    session.entries.forEach(remember);
    for (const { id } of unansweredCalls(session.entries)) {
      await record({ role: "tool", callId: id, text: CUT_OFF, failed: true });
    }
    await record({ role: "user", ...message });

    const origin = {
      session: session.id,
      turn: session.entries.findLast(({ role }) => role === "user")?.id ?? "",
    };
    await runTurn({
      session,
      model,
      tools: builtInTools(session.header.editMode),
      context: { workspace, snapshots, origin, ripgrep, signal },
      thinking: settings().thinking,
      endAfterEdit,
      record,
      emit: (event) => {
        this.#emit(event);
      },
    });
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
