import type { ReplyRequest } from "../model.ts";
import { questionBeforeSending } from "./address.ts";

type Sending = Pick<ReplyRequest, "session" | "messages">;

/** Decides when the user has to agree before a session goes to a server. */
export class ServerConsent {
  /** The origin that each session was last sent to, or "" for the local engine. Failed turns store no such record. */
  readonly #destinations = new Map<string, string>();
  /** Each session's latest agreement. It lasts until the next reply, so that Try Again does not ask twice. */
  readonly #agreements = new Map<string, string>();

  readonly #since = Date.now();

  keepLocal(session: string): void {
    this.#destinations.set(session, "");
  }

  /** Returns whether the session may be sent to `endpoint`, and asks the user first if that is needed. */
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

  /** Whether the session has only unanswered prompts from before this window opened, whose destination is unknown. */
  #wasSentBefore(messages: Sending["messages"]): boolean {
    const isOld = (message: object) => "time" in message && Number(message.time) < this.#since;
    return messages.every(({ role }) => role !== "assistant") && messages.some(isOld);
  }
}
