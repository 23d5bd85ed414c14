import * as vscode from "vscode";
import type { Toolset } from "../../agent/toolset.ts";
import { toMarkdown } from "../../sessions/markdown.ts";
import type { Session } from "../../sessions/session.ts";
import type { SessionStore } from "../../sessions/store.ts";
import type { Chat } from "../chat/chat.ts";
import { openText } from "../chat/navigation.ts";
import type { Models } from "../models/models.ts";
import { chooseSession } from "./switcher.ts";

/** What the user can do with whole sessions. An id may be a prefix; without one, the current session is meant. */
export class SessionCommands {
  readonly #store: SessionStore;
  readonly #chat: Chat;
  readonly #models: Models;
  readonly #toolset: Toolset;

  constructor(store: SessionStore, chat: Chat, models: Models, toolset: Toolset) {
    this.#store = store;
    this.#chat = chat;
    this.#models = models;
    this.#toolset = toolset;
  }

  async begin(): Promise<void> {
    this.#chat.show();
    await this.#chat.reveal();
  }

  async open(id: string): Promise<void> {
    this.#chat.show(await this.#store.open(id));
    await this.#chat.reveal();
  }

  async list(): Promise<void> {
    for (;;) {
      const [sessions, model] = await Promise.all([this.#store.list(), this.#models.fileIdentity()]);
      const choice = await chooseSession(sessions, model, this.#chat.current.agent.session?.id);
      if (!choice) return;
      if (choice.action === "open") return this.open(choice.id);
      await (choice.action === "strip" ? this.#store.strip(choice.id) : this.delete(choice.id));
    }
  }

  async save(): Promise<void> {
    const hasState = await this.#store.save(this.#current().id);
    const noState =
      "The conversation is saved. The model's state is not in memory, so there is none to write.";
    await this.#chat.tell(hasState ? "Saved." : noState);
  }

  async rename(title?: string): Promise<void> {
    const session = this.#current();
    title ??= await vscode.window.showInputBox({ title: "Rename Session", value: session.title });
    if (title === undefined) return;
    await this.#store.rename(session, title);
    this.#chat.refresh();
  }

  async strip(id = this.#current().id): Promise<void> {
    const stripped = await this.#store.strip(id);
    await this.#chat.tell(`Stripped the cache of ${stripped.slice(0, 8)}. Its conversation stays.`);
  }

  async delete(idPrefix = this.#current().id): Promise<void> {
    const id = await this.#store.resolve(idPrefix);
    const title = (await this.#store.list()).find((session) => session.id === id)?.title ?? id;
    const detail = `“${title}” will be gone for good. Your files stay as they are.`;
    if (!(await vscode.window.showWarningMessage("Delete this session?", { modal: true, detail }, "Delete")))
      return;
    await this.#chat.conversations.halt(id);
    await this.#toolset.resourcesOf(id).jobs.stopAll();
    await this.#store.delete(id);
    if (this.#chat.current.agent.session?.id === id) this.#chat.show();
    await this.#chat.forgetDeletedPrompts();
    await this.#chat.showRecentSessions();
  }

  export(): Promise<void> {
    return openText(toMarkdown(this.#current()), "markdown");
  }

  #current(): Session {
    const { session } = this.#chat.current.agent;
    if (!session) throw new Error("This session has not begun yet.");
    return session;
  }
}
