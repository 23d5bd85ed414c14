import type { Message } from "../dialects/messages.ts";
import { messageOf } from "../base/errors.ts";
import { titleOf } from "../sessions/identity.ts";
import type { Session } from "../sessions/session.ts";
import type { Jobs } from "../workspace/shell/jobs.ts";
import type { Answer, Mode } from "./approvals/question.ts";
import { storedMode } from "./approvals/question.ts";
import { Questions } from "./approvals/questions.ts";
import { missingInstructions } from "./instructions.ts";
import { compact } from "./compaction.ts";
import type { Environment } from "./environment.ts";
import type { AgentEvent, TurnEnd } from "./events.ts";
import { runTurn } from "./loop.ts";
import type { Prompt } from "./prompts.ts";
import { PromptQueue } from "./prompts.ts";
import { stayAwake } from "./stay-awake.ts";
import { sessionSetup } from "./session-setup.ts";
import { closeTurn, openTurn } from "./turn-lifecycle.ts";
import type { Turn } from "./turn.ts";
import { HEADROOM } from "./turn.ts";

export type { Environment, Prompt };

/**
 * Works on one session, a turn at a time. Without a session, the first prompt begins one.
 * How a turn ended, well or badly, is both its last event and its result.
 */
export class Agent {
  /** May change during a turn. Of the three, only plan mode comes back with a session. */
  mode: Mode;
  readonly queue = new PromptQueue(() => this.#emit({ type: "queue" }));
  readonly #questions = new Questions((event) => this.#emit(event));
  readonly #environment: Environment;
  readonly #listeners = new Set<(event: AgentEvent) => void>();
  #session: Session | undefined;
  #jobs: Jobs | undefined;
  #turn: AbortController | undefined;

  constructor(environment: Environment, session?: Session) {
    this.#environment = environment;
    this.mode = session?.mode ?? "ask";
    if (session) this.#adopt(session);
  }

  get session(): Session | undefined {
    return this.#session;
  }

  get running(): boolean {
    return this.#turn !== undefined;
  }

  get runningJobs(): number {
    return this.#jobs?.running.length ?? 0;
  }

  /** Whether the session belongs to other folders. It takes no turn until the user agrees to `continueHere`. */
  get isElsewhere(): boolean {
    const recorded = this.#session?.folders ?? [];
    return recorded.some((folder) => !this.#environment.workspace.folders.includes(folder));
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (event: AgentEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  send(prompt: Prompt): Promise<TurnEnd> {
    return this.#run(prompt, runTurn);
  }

  /** Lets the model read what will be sent along while the user still types. It takes back what is not sent. */
  prefetch(prompt: Pick<Prompt, "attachment">): void {
    // Whatever goes wrong here shows when the prompt is sent.
    this.#readAhead(prompt).catch(() => undefined);
  }

  /** Goes on with a turn that failed or was cut off. */
  resume(): Promise<TurnEnd> {
    return this.#run(undefined, runTurn);
  }

  compact(): Promise<TurnEnd> {
    return this.#run(undefined, async (turn) => {
      const usage = turn.session.context.findLast((entry) => entry.role === "assistant")?.usage;
      if (!usage) throw new Error("There is nothing to compact.");
      await compact(turn, usage.limit, usage.tokens);
      if (!turn.context.signal.aborted) await turn.brief();
    });
  }

  answer(questionId: string, answer: Answer): void {
    this.#questions.answer(questionId, answer);
  }

  /** Ends the turn, if one is running, and all of the session's jobs. */
  stop(reason?: Error): void {
    this.#turn?.abort(reason);
    void this.#jobs?.stopAll();
  }

  async continueHere(): Promise<void> {
    await this.#session?.write(async (writer) => {
      await writer.set({ folders: [...this.#environment.workspace.folders] });
      const text = "This session has moved to another workspace. Files that you read before may differ here.";
      this.#emit({ type: "message", message: await writer.append({ role: "note", text }) });
    });
  }

  async #readAhead({ attachment }: Pick<Prompt, "attachment">): Promise<void> {
    const { id: session = "", header, context = [] } = this.#session ?? {};
    const { model, settings } = this.#environment;
    const { thinking } = settings();
    // Another effort has the whole session read again. That waits for the prompt, which comes with word of the cost.
    const reply = this.#session?.entries.findLast((entry) => entry.role === "assistant");
    if (reply && (reply.atMaxEffort ?? false) !== (thinking === "max")) return;

    const notes = await missingInstructions(
      this.#session ?? { context, entries: [] },
      storedMode(this.mode),
      this.#environment,
    );
    if (this.running) return;
    const { system, tools } = header ?? this.#setup();
    const messages: Message[] = [...context, ...notes, { role: "user", text: "", attachment }];
    model.prefetch({
      session,
      forkedFrom: header?.forkedFrom,
      system,
      tools,
      messages,
      thinking,
      headroom: HEADROOM,
    });
  }

  async #run(prompt: Prompt | undefined, work: (turn: Turn) => Promise<void>): Promise<TurnEnd> {
    if (this.#turn) throw new Error("The agent is still at work.");
    const { signal } = (this.#turn = new AbortController());
    const allowSleep = stayAwake();
    let end: TurnEnd;
    try {
      const session = this.#session ?? this.#adopt(await this.#begin(prompt));
      await session.write(async (writer) => {
        if (this.isElsewhere) throw new Error(`This session belongs to ${session.folders.join(", ")}.`);
        const turn = await openTurn(this.#environment, {
          session,
          writer,
          prompt,
          signal,
          queue: this.queue,
          questions: this.#questions,
          mode: () => this.mode,
          emit: (event) => this.#emit(event),
        });
        try {
          await work(turn);
        } finally {
          await closeTurn(turn);
        }
      });
      end = { outcome: signal.aborted ? "stopped" : "finished" };
    } catch (error) {
      end = { outcome: "failed", message: messageOf(error) };
    }
    allowSleep();
    if (this.#session) this.#environment.model.endTurn(this.#session.id);
    this.#turn = undefined;
    this.#emit({ type: "end", ...end });
    return end;
  }

  #begin(prompt: Prompt | undefined): Promise<Session> {
    if (!prompt) throw new Error("The session has not begun.");
    const { store, workspace } = this.#environment;
    return store.create({ title: titleOf(prompt.text), folders: [...workspace.folders], ...this.#setup() });
  }

  #setup() {
    const { settings, toolset } = this.#environment;
    const { editMode, isSmallModel } = settings();
    return sessionSetup(editMode, toolset.language !== undefined, isSmallModel);
  }

  #adopt(session: Session): Session {
    this.#jobs = this.#environment.toolset.resourcesOf(session.id).jobs;
    this.#jobs.onChange = (running) => this.#emit({ type: "jobs", running });
    return (this.#session = session);
  }

  #emit(event: AgentEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}
