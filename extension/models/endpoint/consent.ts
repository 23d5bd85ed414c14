import type { ReplyRequest } from "../model.ts";
import { questionBeforeSending } from "./address.ts";

type Sending = Pick<ReplyRequest, "session" | "messages">;

/** Decides when the user has to agree before a session goes to a server. */
export class Consent {
  /** The origin that each session was last handed to, or "" for the engine. A turn that fails leaves no reply to tell. */
  readonly #destinations = new Map<string, string>();
  /** Each session's latest yes. It lasts until the next reply, so that Try Again does not ask twice. */
  readonly #agreements = new Map<string, string>();

  readonly #since = Date.now();

  keepLocal(session: string): void {
    this.#destinations.set(session, "");
  }

  /** Whether the session may go there, after a question if it takes one. */
  async allows(
    { session, messages }: Sending,
    endpoint: string,
    ask: (question: string) => Promise<boolean>,
  ): Promise<boolean> {
    const { origin } = new URL(endpoint);
    const destination = this.#destinations.get(session);
    const hasMoved = destination === undefined ? this.#wasSentBefore(messages) : destination !== origin;
    const agreement = JSON.stringify([origin, messages.findLast(({ role }) => role === "assistant")]);
    const question = questionBeforeSending(endpoint, messages, hasMoved);
    if (question && (hasMoved || this.#agreements.get(session) !== agreement)) {
      if (!(await ask(question))) return false;
      this.#agreements.set(session, agreement);
    }
    this.#destinations.set(session, origin);
    return true;
  }

  /** Whether an unanswered first prompt is from before this window, which then cannot know where it was meant to go. */
  #wasSentBefore(messages: Sending["messages"]): boolean {
    const isOld = (message: object) => "time" in message && Number(message.time) < this.#since;
    return messages.every(({ role }) => role !== "assistant") && messages.some(isOld);
  }
}
