import type { AgentEvent } from "../../agent/events.ts";
import { isCompaction } from "../../sessions/context.ts";
import type { Entry } from "../../sessions/entries.ts";
import { Pace } from "./pace.ts";
import type { Activity } from "../../core/state.ts";

/** Tells from an agent's events what it is doing, and how fast. */
export class ActivityMeter {
  #pace = new Pace();
  #cached = 0;
  #compacting = false;
  #unansweredCalls = 0;

  /** Gives back `now` itself if the event changes nothing. */
  after(event: AgentEvent, now: Activity): Activity {
    const paceOf = (phase: Activity["phase"]) =>
      now.phase === phase ? this.#pace : (this.#pace = new Pace());
    const sampling = this.#compacting ? "compacting" : "replying";
    switch (event.type) {
      case "waiting":
        return { phase: "waiting" };
      case "loading": {
        const { fraction } = event;
        return { phase: "loading", fraction, secondsLeft: paceOf("loading").secondsLeft(fraction, 1) };
      }
      case "prefill": {
        const { done, total, cached } = event;
        this.#cached = cached;
        return {
          phase: "prefill",
          done,
          total,
          cached,
          secondsLeft: paceOf("prefill").secondsLeft(done, total),
        };
      }
      case "decoded":
        return {
          phase: sampling,
          cached: this.#cached,
          tokensPerSecond: paceOf(sampling).perSecond(event.tokens),
          estimated: event.estimated,
        };
      case "reasoning":
      case "text":
      case "call":
        if (now.phase === "replying") return now;
        this.#pace = new Pace();
        return { phase: "replying", cached: this.#cached };
      case "compacting":
        this.#compacting = true;
        return { phase: "compacting", cached: 0 };
      case "question":
        return { phase: "asking" };
      case "running":
      case "answered":
        return { phase: "working" };
      case "start":
        this.#compacting = false;
        this.#unansweredCalls = 0;
        this.#cached = 0;
        return { phase: "requesting" };
      case "restart":
        return { phase: "requesting" };
      case "message":
        this.#compacting = false;
        return this.#isModelsTurn(event.message) ? { phase: "requesting" } : now;
      default:
        return now;
    }
  }

  /** A server says nothing while it reads, so the wait for it begins with the last message that it needs. */
  #isModelsTurn(message: Entry): boolean {
    if (message.role === "assistant") this.#unansweredCalls = message.calls.length;
    return message.role === "tool"
      ? --this.#unansweredCalls === 0
      : message.role === "user" || isCompaction(message);
  }
}
