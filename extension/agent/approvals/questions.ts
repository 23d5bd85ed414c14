import { randomUUID } from "node:crypto";
import type { AgentEvent } from "../events.ts";
import type { Answer } from "./question.ts";

/** Puts questions to the user as events, and waits for their answers. */
export class Questions {
  readonly #emit: (event: AgentEvent) => void;
  readonly #waiting = new Map<string, (answer: Answer) => void>();

  constructor(emit: (event: AgentEvent) => void) {
    this.#emit = emit;
  }

  /** Rejects when the turn is stopped. */
  async ask(
    asked: Omit<Extract<AgentEvent, { type: "question" }>, "type" | "id">,
    signal: AbortSignal,
  ): Promise<Answer> {
    const id = randomUUID();
    const answered = new Promise<Answer>((resolve) => this.#waiting.set(id, resolve));
    const giveUp = () => this.answer(id, { choice: "deny" });
    signal.addEventListener("abort", giveUp);
    this.#emit({ type: "question", id, ...asked });
    if (signal.aborted) giveUp();

    const answer = await answered;
    signal.removeEventListener("abort", giveUp);
    this.#waiting.delete(id);
    this.#emit({ type: "answered", id, callId: asked.callId });
    signal.throwIfAborted();
    return answer;
  }

  /** An answer to a question that no longer waits, such as a second click, does nothing. */
  answer(id: string, answer: Answer): void {
    this.#waiting.get(id)?.(answer);
  }
}
