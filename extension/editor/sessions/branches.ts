import * as vscode from "vscode";
import type { SessionStore } from "../../sessions/store.ts";
import type { Chat } from "../chat/chat.ts";
import type { Conversation } from "../chat/conversation.ts";
import type { Review } from "../review/api.ts";
import { age, plainLabel } from "./words.ts";

const UNDO = "Undo Changes";
const KEEP = "Keep Changes";

/** The ways back in a conversation. Each is a fork: the session that it starts from stays as it is. */
export class Branches {
  readonly #store: SessionStore;
  readonly #chat: Chat;
  readonly #review: Review;

  constructor(store: SessionStore, chat: Chat, review: Review) {
    this.#store = store;
    this.#chat = chat;
    this.#review = review;
  }

  /** Goes on from the end of a turn. */
  async forkAfter(turn: number): Promise<void> {
    await this.#forkBefore(turn + 1);
  }

  /** Sends a turn's prompt again, with its attachments, as it was or with other words, unless the user backs out. */
  async resend(turn: number, words?: string): Promise<boolean> {
    const { text, attachment, labels, shown } = this.#chat.current.transcript.prompt(turn);
    if (!(await this.#forkBefore(turn))) return false;
    await this.#chat.submit({ text: words ?? text, attachment, labels, shown });
    return true;
  }

  async pickTurn(): Promise<void> {
    const { transcript } = this.#chat.current;
    const rows = transcript.turns().map((turn) => {
      const { text, time } = transcript.prompt(turn);
      return { turn, label: plainLabel(text), description: age(time) };
    });
    if (rows.length === 0) throw new Error("This session has not begun yet.");
    const placeHolder = "This session's turns, the latest first. Pick one to fork from its end";
    const picked = await vscode.window.showQuickPick(rows.reverse(), { placeHolder });
    if (picked) await this.forkAfter(picked.turn);
  }

  /** Shows a fork without the turns from that item on. Resolves with whether the user went ahead. */
  async #forkBefore(key: number): Promise<boolean> {
    const conversation = this.#chat.current;
    const { session } = conversation.agent;
    if (!session) return false;
    await this.#chat.conversations.halt(session.id);
    const dropped = conversation.transcript.turns().filter((turn) => turn >= key);
    if (!(await this.#offerUndo(conversation, dropped))) return false;

    const firstDropped = dropped[0] === undefined ? undefined : conversation.transcript.prompt(dropped[0]).id;
    this.#chat.show(await this.#store.fork(session, firstDropped));
    this.#chat.current.agent.mode = conversation.agent.mode;
    this.#chat.refresh();
    await this.#chat.tell(`This is a fork. The original is kept: /switch ${session.id.slice(0, 8)}`);
    await this.#chat.reveal();
    return true;
  }

  async #offerUndo(conversation: Conversation, turns: readonly number[]): Promise<boolean> {
    const origins = turns.map((turn) => conversation.originOf(turn));
    const states = await Promise.all(origins.map((origin) => this.#review.turnState(origin)));
    const changed = origins.filter((_, index) => states[index] === "changed");
    if (changed.length === 0) return true;

    const detail = "Your own changes stay either way. What commands did is not undone.";
    const question = "Undo the agent's changes to files since then?";
    const answer = await vscode.window.showWarningMessage(question, { modal: true, detail }, UNDO, KEEP);
    if (answer === UNDO) for (const origin of changed.reverse()) await this.#review.undoTurn(origin);
    return answer !== undefined;
  }
}
