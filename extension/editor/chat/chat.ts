import * as vscode from "vscode";
import type { Agent, Environment, Prompt } from "../../agent/agent.ts";
import type { EditMode } from "../../edits/modes.ts";
import { messageOf } from "../../base/errors.ts";
import type { Session } from "../../sessions/session.ts";
import type { Models } from "../models/models.ts";
import { mayContinueHere } from "../sessions/elsewhere.ts";
import { recentSessions } from "../sessions/switcher.ts";
import { onSettingsChange, readSettings, workspaceFolders } from "../settings.ts";
import type { Conversation } from "./conversation.ts";
import { Conversations } from "./conversations.ts";
import type { Attachment } from "./draft.ts";
import { Draft, promptOf } from "./draft.ts";
import { OpenEditor } from "./open-editor.ts";
import type { NoticeItem } from "../../core/transcript/items.ts";
import type { ChatView } from "./view.ts";

const ANTICIPATION_DELAY_MS = 150;

/** The window's chat, as the rest of the extension uses it. */
export class Chat implements vscode.Disposable {
  readonly environment: Environment;
  readonly draft: Draft;
  readonly conversations: Conversations;
  readonly #view: ChatView;
  readonly #models: Models;
  readonly #openEditor = new OpenEditor(() => this.refresh());
  readonly #subscriptions: vscode.Disposable;
  #anticipation: NodeJS.Timeout | undefined;

  constructor(environment: Environment, models: Models, view: ChatView, storage: vscode.Memento) {
    this.environment = environment;
    this.#view = view;
    this.#models = models;
    this.draft = new Draft(storage);
    this.conversations = new Conversations(environment, view, storage, this.draft);
    this.#subscriptions = vscode.Disposable.from(
      this.conversations,
      this.#openEditor,
      this.conversations.onDidChange(() => this.refresh()),
      models.onDidChange(() => this.refresh()),
      onSettingsChange(() => this.refresh()),
    );
  }

  get current(): Conversation {
    return this.conversations.current;
  }

  /** How the current session addresses lines, which attachments have to follow. */
  get editMode(): EditMode {
    return this.current.agent.session?.header.editMode ?? readSettings().editMode;
  }

  /** Does something for the user, once the window's last session is back, and tells them if it fails. */
  async attempt(action: () => unknown): Promise<void> {
    await this.conversations.restore();
    try {
      await action();
    } catch (error) {
      // A notification would turn a link in the message, which may quote the model, into a button.
      if (!this.#view.visible) await this.reveal();
      this.#view.post({ type: "problem", text: messageOf(error) });
    }
  }

  show(session?: Session): void {
    this.conversations.show(session);
  }

  reveal(): Promise<void> {
    return this.#view.reveal();
  }

  async tell(text: string, severity: NoticeItem["severity"] = "info"): Promise<void> {
    this.current.transcript.notify(severity, text);
    if (!this.#view.visible) await this.reveal();
  }

  type(text: string): void {
    const hasBegun = !isPrompt(this.draft.text) && isPrompt(text);
    this.draft.text = text;
    if (hasBegun) this.#prefetch();
  }

  attach(attachment: Attachment): void {
    this.draft.attach(attachment);
    this.refresh();
  }

  detach(label: string): void {
    this.draft.detach(label);
    this.#openEditor.dismiss(label);
    this.refresh();
  }

  /** Sends these words with the composer's chips. */
  send(text: string): Promise<void> {
    const prompt = this.draft.take(text, this.#attachments());
    this.refresh();
    return this.submit(prompt);
  }

  /** Queues a prompt, or runs its turn. One that does not reach the journal goes back to the composer. */
  async submit(prompt: Prompt, conversation = this.current): Promise<void> {
    if (conversation.busy) {
      conversation.agent.queue.add(prompt);
      return;
    }
    conversation.expect(prompt);
    try {
      await this.work((agent) => agent.send(prompt), conversation);
    } finally {
      if (conversation.withdraw(prompt)) this.giveBack(prompt);
    }
  }

  async continue(): Promise<void> {
    const { busy, agent } = this.current;
    if (busy || !agent.session?.isUnfinished) throw new Error("There is no unfinished turn to continue.");
    await this.work(() => agent.resume());
  }

  /** Runs a turn in a conversation, unless something is missing or the user backs out. */
  async work<Result>(
    turn: (agent: Agent) => Promise<Result>,
    conversation = this.current,
  ): Promise<Result | undefined> {
    if (workspaceFolders().length === 0) throw new Error("Open a folder first.");
    if (!this.#models.view().name) throw new Error("Select a model first.");
    if (!(await mayContinueHere(conversation.agent))) return undefined;
    const result = await conversation.run(turn);
    const { activity, agent } = conversation;
    if (activity.phase !== "idle") return result;
    const undelivered = agent.queue.takeAll();
    if (activity.ending !== "finished") this.giveBack(...undelivered);
    else for (const prompt of undelivered) void this.attempt(() => this.submit(prompt, conversation));
    return result;
  }

  giveBack(...prompts: Prompt[]): void {
    if (prompts.length === 0) return;
    this.draft.restore(prompts);
    this.#view.post({ type: "draft", text: this.draft.text });
    this.refresh();
  }

  showHistory(): void {
    this.#view.post({ type: "history", prompts: this.draft.history.prompts });
  }

  async forgetDeletedPrompts(): Promise<void> {
    this.draft.history.keepOnly(await this.environment.store.ids());
    this.showHistory();
  }

  async showRecentSessions(): Promise<void> {
    this.#view.post({ type: "recent", sessions: recentSessions(await this.environment.store.list()) });
  }

  /** Draws what is around the transcript. */
  refresh(): void {
    const { agent, usage, busy, isAtWorkElsewhere } = this.current;
    void vscode.commands.executeCommand("setContext", "ds4.busy", busy);
    if (!this.#view.exists) return;
    const labels = [...this.draft.attachments.map(({ label }) => label), this.#openEditor.label];
    this.#view.entitle(agent.session?.title.slice(0, 100));
    this.#view.post({
      type: "status",
      status: {
        hasFolder: workspaceFolders().length > 0,
        model: this.#models.view(),
        thinking: readSettings().thinking,
        mode: agent.mode,
        queue: agent.queue.items.map(({ id, prompt }) => ({ id, text: prompt.text.slice(0, 500) })),
        jobs: agent.runningJobs,
        chips: [...new Set(labels.filter((label) => label !== undefined))],
        unfinished: agent.session?.isUnfinished ?? false,
        isAtWorkElsewhere,
        usage,
      },
    });
    if (isPrompt(this.draft.text)) this.#prefetch();
  }

  dispose(): void {
    clearTimeout(this.#anticipation);
    this.#subscriptions.dispose();
  }

  /** The open editor's comes last, so that what was read ahead stays good as the user moves about. */
  #attachments(): Attachment[] {
    const { attachments } = this.draft;
    const open = this.#openEditor.attachment(this.editMode, this.current.agent.session?.context ?? []);
    const isNew = open && !attachments.some(({ label }) => label === open.label);
    return isNew ? [...attachments, open] : [...attachments];
  }

  /** Lets the engine read the session and the chips while the user types. */
  #prefetch(): void {
    clearTimeout(this.#anticipation);
    this.#anticipation = setTimeout(() => {
      const { agent, isAtWorkElsewhere } = this.current;
      if (isPrompt(this.draft.text) && !isAtWorkElsewhere) agent.prefetch(promptOf("", this.#attachments()));
    }, ANTICIPATION_DELAY_MS);
  }
}

function isPrompt(text: string): boolean {
  return text !== "" && !text.startsWith("/");
}
