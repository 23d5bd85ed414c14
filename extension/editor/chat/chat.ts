import { basename } from "node:path";
import * as vscode from "vscode";
import type { Environment } from "../../agent/agent.ts";
import { Agent } from "../../agent/agent.ts";
import type { TurnEnd } from "../../agent/events.ts";
import type { EditMode } from "../../edits/modes.ts";
import { messageOf } from "../../errors.ts";
import type { Session } from "../../sessions/session.ts";
import { readSettings, workspaceFolders } from "../settings.ts";
import { Conversation } from "./conversation.ts";
import type { Attachment } from "./draft.ts";
import { Draft, promptOf } from "./draft.ts";
import type { Status } from "./protocol.ts";
import type { ChatView } from "./view.ts";

const LAST_SESSION = "lastSession";

/** The window's chat: the conversation that is shown, those still at work behind it, and the draft. */
export class Chat implements vscode.Disposable {
  readonly draft: Draft;
  readonly #environment: Environment;
  readonly #view: ChatView;
  readonly #storage: vscode.Memento;
  readonly #background = new Set<Conversation>();
  #current: Conversation;
  #restored: Promise<void> | undefined;

  constructor(environment: Environment, view: ChatView, storage: vscode.Memento) {
    this.#environment = environment;
    this.#view = view;
    this.#storage = storage;
    this.draft = new Draft(storage);
    this.#current = this.#converse();
  }

  get current(): Conversation {
    return this.#current;
  }

  /** How new and current sessions address lines, which attachments have to follow. */
  get editMode(): EditMode {
    return this.#current.agent.session?.header.editMode ?? readSettings().editMode;
  }

  /** Does something for the user, once the window's last session is back, and tells them if it fails. */
  async attempt(action: () => unknown): Promise<void> {
    await (this.#restored ??= this.#restore());
    try {
      await action();
    } catch (error) {
      // A notification would turn a link in the message, which may quote the model, into a button.
      if (!this.#view.visible) await this.reveal();
      this.#view.post({ type: "problem", text: messageOf(error) });
    }
  }

  async begin(): Promise<void> {
    this.show();
    await this.reveal();
  }

  /** Shows a session, or a new one. A turn that is running in the one shown now goes on. */
  show(session?: Session): void {
    const open = [this.#current, ...this.#background];
    const known = session && open.find(({ agent }) => agent.session?.id === session.id);
    this.#switchTo(known ?? this.#converse(session));
  }

  /** Resolves when the turn is over. A prompt that cannot be sent goes back to the composer. */
  async send(text: string, attachments: readonly Attachment[] = []): Promise<void> {
    const missing = whatIsMissing();
    if (!missing && (await this.#current.send(promptOf(text, attachments)))) return;
    this.giveBack(text, attachments);
    if (missing === "model") await vscode.commands.executeCommand("ds4.selectModel");
  }

  giveBack(text: string, attachments: readonly Attachment[] = []): void {
    this.draft.restore(text, attachments);
    this.#view.post({ type: "draft", text: this.draft.text });
    this.refresh();
  }

  async attach(attachment: Attachment): Promise<void> {
    this.draft.attach(attachment);
    this.refresh();
    await this.#view.reveal();
  }

  reveal(): Promise<void> {
    return this.#view.reveal();
  }

  /** Draws everything anew. */
  redraw(): void {
    this.#view.post({ type: "reset", items: this.#current.transcript.page() });
    this.#view.post({ type: "activity", activity: this.#current.activity });
    this.refresh();
  }

  /** Draws what is around the transcript. */
  refresh(): void {
    const { agent, usage, busy } = this.#current;
    const { model, thinking } = readSettings();
    const status: Status = {
      missing: whatIsMissing(),
      model: basename(model, ".gguf"),
      thinking,
      chips: this.draft.labels,
      usage,
    };
    this.#view.post({ type: "status", status });
    this.#view.describe(agent.session?.title.slice(0, 100));
    void vscode.commands.executeCommand("setContext", "ds4.busy", busy);
    if (this.#restored) void this.#storage.update(LAST_SESSION, agent.session?.id);
  }

  dispose(): void {
    for (const conversation of [this.#current, ...this.#background]) conversation.stop();
  }

  async #restore(): Promise<void> {
    const id = this.#storage.get<string>(LAST_SESSION);
    try {
      if (id && (await this.#environment.store.ids()).includes(id)) {
        this.#current = this.#converse(await this.#environment.store.open(id));
      }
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
        if (conversation === this.#current) this.refresh();
      },
      ended: (end) => {
        this.#background.delete(conversation);
        if (end.outcome !== "stopped") void this.#callBack(conversation, wordsFor(end));
      },
    });
    return conversation;
  }

  /** Tells a user who is looking elsewhere. */
  async #callBack(conversation: Conversation, news: string): Promise<void> {
    if (conversation === this.#current && this.#view.visible && vscode.window.state.focused) return;
    this.#view.markUnseen(news);
    if (!(await vscode.window.showInformationMessage(news, "Show"))) return;
    if (conversation !== this.#current) this.#switchTo(conversation);
    await this.#view.reveal();
  }

  #switchTo(conversation: Conversation): void {
    if (this.#current.agent.running) this.#background.add(this.#current);
    this.#background.delete(conversation);
    this.#current = conversation;
    this.redraw();
  }
}

function whatIsMissing(): Status["missing"] {
  if (workspaceFolders().length === 0) return "folder";
  return readSettings().model ? undefined : "model";
}

// Notifications turn Markdown links into buttons, so they carry none of the model's words.
function wordsFor({ outcome }: TurnEnd): string {
  return outcome === "failed" ? "DS4 Code could not finish." : "DS4 Code has finished.";
}
