import * as vscode from "vscode";
import type { SessionStore } from "../../sessions/store.ts";
import type { Origin } from "../../workspace/workspace.ts";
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
  #isForking = false;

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
  async resend(turn: number, words?: string): Promise<void> {
    const { text, attachment, labels, shown } = this.#chat.current.transcript.prompt(turn);
    const takeWords = words === undefined ? undefined : () => this.#chat.draft.revise(turn, "");
    if (await this.#forkBefore(turn, takeWords))
      await this.#chat.submit({ text: words ?? text, attachment, labels, shown });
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
  async #forkBefore(key: number, beforeShowing?: () => void): Promise<boolean> {
    const conversation = this.#chat.current;
    const { session } = conversation.agent;
    if (!session || this.#isForking) return false;
    this.#isForking = true;
    try {
      if (!(await this.#leave(conversation, key))) return false;
      const [dropped] = turnsFrom(key, conversation);
      const firstDropped = dropped === undefined ? undefined : conversation.transcript.prompt(dropped).id;
      const fork = await this.#store.fork(session, firstDropped);
      beforeShowing?.();
      this.#chat.show(fork);
    } finally {
      this.#isForking = false;
    }
    this.#chat.current.agent.mode = conversation.agent.mode;
    this.#chat.refresh();
    await this.#chat.tell(`This is a fork. The original is kept: /switch ${session.id.slice(0, 8)}`);
    await this.#chat.reveal();
    return true;
  }

  /** Stops the conversation, and undoes its later turns if the user wants that. If they back out, it goes on. */
  async #leave(conversation: Conversation, key: number): Promise<boolean> {
    const detail = "Your own changes stay either way. What commands did is not undone.";
    const question = "Undo the agent's changes to files since then?";
    const hasChanged = (await this.#changedFrom(key, conversation)).length > 0;
    const answer = hasChanged
      ? await vscode.window.showWarningMessage(question, { modal: true, detail }, UNDO, KEEP)
      : KEEP;
    if (!answer) return false;

    await this.#chat.conversations.halt(conversation.agent.session?.id ?? "");
    if (answer === UNDO) {
      for (const origin of (await this.#changedFrom(key, conversation)).reverse())
        await this.#review.undoTurn(origin);
    }
    return true;
  }

  async #changedFrom(key: number, conversation: Conversation): Promise<Origin[]> {
    const origins = turnsFrom(key, conversation).map((turn) => conversation.originOf(turn));
    const states = await Promise.all(origins.map((origin) => this.#review.turnState(origin)));
    return origins.filter((_, index) => states[index] === "changed");
  }
}

function turnsFrom(key: number, { transcript }: Conversation): number[] {
  return transcript.turns().filter((turn) => turn >= key);
}
