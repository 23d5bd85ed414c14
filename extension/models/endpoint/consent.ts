import type { ReplyRequest } from "../model.ts";
import { questionBeforeSending } from "./address.ts";

type Sending = Pick<ReplyRequest, "session" | "messages">;

/** Decides when the user has to agree before a session goes to a server. */
export class Consent {
  /** The origin that each session was last handed to, or "" for the engine. A turn that fails leaves no reply to tell. */
  readonly #destinations = new Map<string, string>();
  /** Each session's latest yes. It lasts until the next reply, so that Try Again does not ask twice. */
  readonly #agreements = new Map<string, string>();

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
    const hasMoved = (this.#destinations.get(session) ?? origin) !== origin;
    const agreement = JSON.stringify([origin, messages.findLast(({ role }) => role === "assistant")]);
    const question = questionBeforeSending(endpoint, messages, hasMoved);
    if (question && (hasMoved || this.#agreements.get(session) !== agreement)) {
      if (!(await ask(question))) return false;
      this.#agreements.set(session, agreement);
    }
    this.#destinations.set(session, origin);
    return true;
  }
}
