import type { Agent, Prompt } from "../../agent/agent.ts";
import type { AgentEvent, TurnEnd } from "../../agent/events.ts";
import { messageOf } from "../../base/errors.ts";
import { Serial } from "../../base/serial.ts";
import { isCompaction } from "../../sessions/context.ts";
import type { Origin } from "../../workspace/workspace.ts";
import { ActivityMeter } from "./activity.ts";
import type { Activity, Status } from "../../core/state.ts";
import type { Update } from "./protocol.ts";
import { Transcript } from "../../core/transcript/transcript.ts";

export interface ConversationListener {
  update(update: Update): void;
  /** Something other than the transcript and the activity looks different. */
  changed(): void;
  /** A prompt is in the journal. */
  delivered(text: string): void;
  asked(): void;
  ended(end: TurnEnd): void;
}

/** One session's agent, and what the panel shows of its work. It goes on whether or not it is shown. */
export class Conversation {
  readonly agent: Agent;
  readonly transcript: Transcript;
  readonly #meter = new ActivityMeter();
  readonly #turns = new Serial();
  readonly #listener: ConversationListener | undefined;
  #activity: Activity = { phase: "idle" };
  #stopping = false;
  #stops = 0;
  #sending: Prompt[] = [];
  #isAtWorkElsewhere = false;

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

  /** Whether another window or the command line runs a turn in this session. */
  get isAtWorkElsewhere(): boolean {
    return this.#isAtWorkElsewhere;
  }

  /** The prompts that have left the composer, and are not in the journal yet. */
  get undelivered(): Prompt[] {
    return [...this.#sending, ...this.agent.queue.items.map(({ prompt }) => prompt)];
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

  /** Counts a prompt as undelivered until it is in the journal, or withdrawn. */
  expect(prompt: Prompt): void {
    this.#sending.push(prompt);
    this.#listener?.changed();
  }

  /** Whether the prompt was still undelivered. */
  withdraw(prompt: Prompt): boolean {
    if (!this.#sending.includes(prompt)) return false;
    this.#sending = this.#sending.filter((other) => other !== prompt);
    this.#listener?.changed();
    return true;
  }

  /** Shows what others have written. Resolves with whether the session is still there to be read. */
  async catchUp(isAtWorkElsewhere: boolean): Promise<boolean> {
    try {
      await this.agent.session?.refresh();
      this.transcript.catchUp(this.agent.session?.entries ?? []);
      this.#isAtWorkElsewhere = isAtWorkElsewhere;
      return true;
    } catch (error) {
      this.transcript.notify("error", messageOf(error));
      this.#isAtWorkElsewhere = false;
      return false;
    } finally {
      this.#listener?.changed();
    }
  }

  /** Runs a turn once the one before it is over, unless the user stops first. */
  run<Result>(turn: (agent: Agent) => Promise<Result>): Promise<Result | undefined> {
    const stops = this.#stops;
    this.#enter({ phase: "starting" });
    return this.#turns.run(async () => {
      if (this.#stops !== stops) {
        this.#enter({ phase: "idle", ending: "stopped" });
        return undefined;
      }
      if (!this.busy) this.#enter({ phase: "starting" });
      return turn(this.agent);
    });
  }

  /** The turn looks over at once. Resolves when it is, since the engine may have a chunk to finish. */
  async stop(): Promise<void> {
    this.#stops++;
    this.agent.stop();
    if (!this.agent.running) return;
    this.#stopping = true;
    this.transcript.freeze();
    this.#enter({ phase: "idle", ending: "stopped" });
    await this.#turns.settled();
  }

  #see(event: AgentEvent): void {
    if (event.type === "message" && event.message.role === "user") this.#delivered(event.message.text);
    if (event.type === "start" || event.type === "message") {
      this.#isAtWorkElsewhere = false;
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

  #delivered(text: string): void {
    const prompt = this.#sending.find((sent) => sent.text === text);
    if (prompt) this.withdraw(prompt);
    this.#listener?.delivered(text);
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
