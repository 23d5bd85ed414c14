import * as vscode from "vscode";
import type { Environment } from "../../agent/agent.ts";
import { Agent } from "../../agent/agent.ts";
import { CUT_OFF } from "../../agent/turn.ts";
import { messageOf } from "../../base/errors.ts";
import type { Session } from "../../sessions/session.ts";
import { Conversation } from "./conversation.ts";
import type { Draft } from "./draft.ts";
import { OtherWriters } from "./other-writers.ts";
import type { ChatView } from "./view.ts";

const LAST_SESSION = "lastSession";
const NEEDS_APPROVAL = "DS4 Code needs your approval.";

/** The window's conversations: the one that is shown, and those still at work behind it. */
export class Conversations implements vscode.Disposable {
  readonly #environment: Environment;
  readonly #view: ChatView;
  readonly #storage: vscode.Memento;
  readonly #draft: Draft;
  readonly #background = new Set<Conversation>();
  readonly #changed = new vscode.EventEmitter<void>();
  readonly #looks: vscode.Disposable;
  #current: Conversation;
  #watched: { session: Session; writers: OtherWriters } | undefined;
  #restored: Promise<void> | undefined;

  /** Fires when another conversation is shown, and when the state of the one shown changes. */
  readonly onDidChange = this.#changed.event;

  constructor(environment: Environment, view: ChatView, storage: vscode.Memento, draft: Draft) {
    this.#environment = environment;
    this.#view = view;
    this.#storage = storage;
    this.#draft = draft;
    this.#current = this.#converse();
    this.#looks = view.onLook(() => this.#badgeOnlyQuestions());
  }

  get current(): Conversation {
    return this.#current;
  }

  /** Brings back the session that the window last showed, the first time that it is called. */
  restore(): Promise<void> {
    return (this.#restored ??= this.#openLast());
  }

  /** Shows a session, or a new one. A turn that is running in the one shown now goes on. */
  show(session?: Session): void {
    this.#switchTo((session && this.#find(session.id)) ?? this.#converse(session));
  }

  /** Resolves when this window runs no turn in that session. */
  async halt(id: string): Promise<void> {
    await this.#find(id)?.stop();
  }

  redraw(): void {
    if (this.#draft.reclaimRevisions()) this.#view.post({ type: "draft", text: this.#draft.text });
    this.#view.post({ type: "reset", items: this.#current.transcript.page() });
    this.#view.post({ type: "activity", activity: this.#current.activity });
    this.#announce();
  }

  dispose(): void {
    for (const { agent } of this.#all) agent.stop(CUT_OFF);
    this.#looks.dispose();
    this.#watched?.writers.dispose();
    this.#changed.dispose();
  }

  get #all(): Conversation[] {
    return [this.#current, ...this.#background];
  }

  #find(id: string): Conversation | undefined {
    return this.#all.find(({ agent }) => agent.running && agent.session?.id === id);
  }

  async #openLast(): Promise<void> {
    const { store } = this.#environment;
    const id = this.#storage.get<string>(LAST_SESSION);
    try {
      if (id && (await store.ids()).includes(id)) this.#current = this.#converse(await store.open(id));
    } catch (error) {
      this.#current.transcript.notify("error", messageOf(error));
    }
  }

  #converse(session?: Session): Conversation {
    const conversation: Conversation = new Conversation(new Agent(this.#environment, session), {
      update: (update) => {
        if (conversation === this.#current) this.#view.post(update);
      },
      changed: () => {
        if (conversation === this.#current) this.#announce();
        // What was queued as a turn ended begins another.
        else if (conversation.busy) this.#background.add(conversation);
        this.#draft.safeguard(this.#all.flatMap(({ undelivered }) => undelivered));
      },
      delivered: (text) => this.#draft.history.assign(text, conversation.agent.session?.id ?? ""),
      asked: () => void this.#callBack(conversation, NEEDS_APPROVAL),
      ended: ({ outcome }) => {
        this.#background.delete(conversation);
        if (outcome === "finished") void this.#callBack(conversation, "DS4 Code has finished.");
        if (outcome === "failed") void this.#callBack(conversation, "DS4 Code could not finish.");
      },
    });
    return conversation;
  }

  #switchTo(conversation: Conversation): void {
    const { running, session } = this.#current.agent;
    if (running) this.#background.add(this.#current);
    // The state is only a cache: if it cannot be saved, nothing but time is lost.
    else if (session) this.#environment.store.leave(session.id).catch(console.error);
    this.#background.delete(conversation);
    this.#current = conversation;
    this.#badgeOnlyQuestions();
    this.redraw();
  }

  /** Other news is seen once the user looks, but a session out of sight still waits for its answer. */
  #badgeOnlyQuestions(): void {
    const isAsking = [...this.#background].some(({ activity }) => activity.phase === "asking");
    this.#view.setBadge(isAsking ? NEEDS_APPROVAL : undefined);
  }

  #announce(): void {
    const { session } = this.#current.agent;
    if (session?.id !== this.#storage.get(LAST_SESSION)) void this.#storage.update(LAST_SESSION, session?.id);
    if (session !== this.#watched?.session) {
      this.#watched?.writers.dispose();
      const { home } = this.#environment.toolset;
      this.#watched = session && { session, writers: new OtherWriters(home, this.#current, session.id) };
    }
    this.#changed.fire();
  }

  /** Tells a user who is looking elsewhere. A notification makes buttons of links, so it never quotes the model. */
  async #callBack(conversation: Conversation, news: string): Promise<void> {
    if (conversation === this.#current && this.#view.visible && vscode.window.state.focused) return;
    this.#view.setBadge(news);
    if (!(await vscode.window.showInformationMessage(news, "Show"))) return;
    const { session } = conversation.agent;
    this.#switchTo((session && this.#find(session.id)) ?? conversation);
    await this.#view.reveal();
  }
}
