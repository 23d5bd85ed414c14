import type { Agent } from "../../agent/agent.ts";
import type { AgentEvent, TurnEnd } from "../../agent/events.ts";
import { isCompaction } from "../../sessions/context.ts";
import type { Origin } from "../../tools/workspace.ts";
import { ActivityMeter } from "./activity.ts";
import type { Activity, Status, Update } from "./protocol.ts";
import { Transcript } from "./transcript.ts";

export interface ConversationListener {
  update(update: Update): void;
  /** Something other than the transcript and the activity looks different. */
  changed(): void;
  asked(): void;
  ended(end: TurnEnd): void;
}

/** One session's agent, and what the panel shows of its work. It goes on whether or not it is shown. */
export class Conversation {
  readonly agent: Agent;
  readonly transcript: Transcript;
  readonly #meter = new ActivityMeter();
  readonly #listener: ConversationListener | undefined;
  #activity: Activity = { phase: "idle" };
  #turn: Promise<unknown> = Promise.resolve();
  #stopping = false;

  constructor(agent: Agent, listener: ConversationListener) {
    this.agent = agent;
    this.transcript = new Transcript((change) => this.#listener?.update(change));
    this.transcript.catchUp(agent.session?.entries ?? []);
    for (const problem of agent.session?.problems ?? []) this.transcript.notify("error", problem);
    // Only now: the history is sent a page at a time.
    this.#listener = listener;
    agent.subscribe((event) => this.#see(event));
  }

  get activity(): Activity {
    return this.#activity;
  }

  get busy(): boolean {
    return this.#activity.phase !== "idle";
  }

  /** Unknown after a compaction, until the next reply. */
  get usage(): Status["usage"] {
    const entries = this.agent.session?.entries ?? [];
    const last = entries.findLast((entry) =>
      entry.role === "assistant" ? entry.usage : isCompaction(entry),
    );
    return last?.role === "assistant" ? last.usage : undefined;
  }

  originOf(turn: number): Origin {
    const { id, madeIn } = this.transcript.prompt(turn);
    return { session: madeIn ?? this.agent.session?.id ?? "", turn: id };
  }

  /** Runs a turn, once the one before it is over. */
  run<Result>(turn: (agent: Agent) => Promise<Result>): Promise<Result> {
    this.#enter({ phase: "starting" });
    const done = this.#turn.then(() => {
      if (!this.busy) this.#enter({ phase: "starting" });
      return turn(this.agent);
    });
    this.#turn = done.catch(() => undefined);
    return done;
  }

  /** The turn looks over at once. Resolves when it is, since the engine may have a chunk to finish. */
  async stop(): Promise<void> {
    this.agent.stop();
    if (!this.agent.running) return;
    this.#stopping = true;
    this.transcript.freeze();
    this.#enter({ phase: "idle", ending: "stopped" });
    await this.#turn;
  }

  #see(event: AgentEvent): void {
    if (event.type === "start" || event.type === "message") {
      this.transcript.catchUp(this.agent.session?.entries ?? []);
      this.#listener?.changed();
    } else if (event.type === "queue" || event.type === "jobs") {
      this.#listener?.changed();
    } else if (event.type === "answered") {
      this.transcript.changeCall(event.callId, () => ({ question: undefined }));
    } else if (event.type === "notice") {
      this.transcript.notify("info", event.text);
    } else if (event.type === "end") {
      this.#end(event);
    } else if (!this.#stopping) {
      this.#draw(event);
    }
    if (!this.#stopping) this.#enter(this.#meter.after(event, this.#activity));
  }

  #draw(event: AgentEvent): void {
    switch (event.type) {
      case "reasoning":
      case "text":
      case "call":
      case "argument":
        this.transcript.stream(event);
        break;
      case "restart":
        this.transcript.restart();
        break;
      case "running":
        this.transcript.changeCall(event.callId, () => ({ state: "running" }));
        break;
      case "output":
        this.transcript.changeCall(event.callId, () => ({ result: event.text }));
        break;
      case "question":
        this.transcript.changeCall(event.callId, () => ({ question: { id: event.id, ...event.question } }));
        this.#listener?.asked();
        break;
      default:
    }
  }

  #end(end: TurnEnd): void {
    this.#stopping = false;
    this.transcript.endTurn();
    if (end.outcome === "failed") this.transcript.notify("error", end.message);
    this.#enter({ phase: "idle", ending: end.outcome });
    this.#listener?.ended(end);
  }

  #enter(activity: Activity): void {
    if (activity === this.#activity) return;
    const wasBusy = this.busy;
    this.#activity = activity;
    this.#listener?.update({ type: "activity", activity });
    if (wasBusy !== this.busy) this.#listener?.changed();
  }
}
