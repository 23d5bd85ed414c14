import type { Agent, Prompt } from "../../agent/agent.ts";
import type { AgentEvent, TurnEnd } from "../../agent/events.ts";
import { Pace } from "./pace.ts";
import type { Activity, Status, Update } from "./protocol.ts";
import { Transcript } from "./transcript.ts";

export interface ConversationListener {
  update(update: Update): void;
  /** The journal has grown, or a turn has begun or ended. */
  changed(): void;
  ended(end: TurnEnd): void;
}

/** One session's agent, and what the panel shows of its work. It goes on whether or not it is shown. */
export class Conversation {
  readonly agent: Agent;
  readonly transcript: Transcript;
  #listener: ConversationListener | undefined;
  #activity: Activity = { phase: "idle" };
  #pace = new Pace();
  #turn: Promise<unknown> = Promise.resolve();
  #stopping = false;

  constructor(agent: Agent, listener: ConversationListener) {
    this.agent = agent;
    this.transcript = new Transcript((change) => this.#listener?.update(change));
    this.transcript.catchUp(agent.session?.entries ?? []);
    for (const problem of agent.session?.problems ?? []) this.transcript.notify("error", problem);
    this.#listener = listener;
    agent.subscribe((event) => {
      this.#see(event);
    });
  }

  get activity(): Activity {
    return this.#activity;
  }

  get busy(): boolean {
    return this.#activity.phase !== "idle";
  }

  get usage(): Status["usage"] {
    const reply = this.agent.session?.entries.findLast((entry) => entry.role === "assistant" && entry.usage);
    return reply?.role === "assistant" ? reply.usage : undefined;
  }

  /** Resolves, once the turn is over, with whether the prompt reached the journal. */
  send(prompt: Prompt): Promise<boolean> {
    // A stopped turn looks over at once, but the engine may still be finishing a chunk.
    const sent = this.#turn.then(async () => {
      const known = this.agent.session?.entries.length ?? 0;
      this.#enter({ phase: "starting" });
      await this.agent.send(prompt);
      return this.agent.session?.entries.slice(known).some(({ role }) => role === "user") ?? false;
    });
    this.#turn = sent;
    return sent;
  }

  stop(): void {
    if (!this.agent.running) return;
    this.#stopping = true;
    this.agent.stop();
    this.transcript.freeze();
    this.#enter({ phase: "idle", ending: "stopped" });
  }

  #see(event: AgentEvent): void {
    switch (event.type) {
      case "start":
      case "message":
        this.transcript.catchUp(this.agent.session?.entries ?? []);
        this.#listener?.changed();
        return;
      case "notice":
        this.transcript.notify("info", event.text);
        return;
      case "end":
        this.#stopping = false;
        this.transcript.endTurn();
        if (event.outcome === "failed") this.transcript.notify("error", event.message);
        this.#enter({ phase: "idle", ending: event.outcome });
        this.#listener?.ended(event);
        return;
      default:
        if (!this.#stopping) this.#follow(event);
    }
  }

  #follow(event: Exclude<AgentEvent, { type: "start" | "message" | "notice" | "end" }>): void {
    switch (event.type) {
      case "waiting":
        this.#enter({ phase: "waiting" });
        return;
      case "loading": {
        const secondsLeft = this.#paceOf("loading").secondsLeft(event.fraction, 1);
        this.#enter({ phase: "loading", fraction: event.fraction, secondsLeft });
        return;
      }
      case "prefill": {
        const { done, total, cached } = event;
        const secondsLeft = this.#paceOf("prefill").secondsLeft(done, total);
        this.#enter({ phase: "prefill", done, total, cached, secondsLeft });
        return;
      }
      case "running":
        this.transcript.changeCall(event.callId, () => ({ state: "running" }));
        this.#enter({ phase: "working" });
        return;
      default:
        if (this.#activity.phase !== "replying") {
          this.#pace = new Pace();
          const cached = this.#activity.phase === "prefill" ? this.#activity.cached : 0;
          this.#enter({ phase: "replying", cached });
        }
        this.transcript.stream(event);
    }
  }

  #paceOf(phase: Activity["phase"]): Pace {
    if (this.#activity.phase !== phase) this.#pace = new Pace();
    return this.#pace;
  }

  #enter(activity: Activity): void {
    const wasBusy = this.busy;
    this.#activity = activity;
    this.#listener?.update({ type: "activity", activity });
    if (wasBusy !== this.busy) this.#listener?.changed();
  }
}
