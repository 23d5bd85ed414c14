/// <reference lib="es2024.promise" />
import type { AssistantMessage } from "../dialects/messages.ts";
import { unsaid } from "../dialects/messages.ts";
import type { ReplyEvent, ReplyRequest } from "../models/model.ts";
import { identifyModel } from "../models/model-file.ts";
import type { EngineSettings, Resident } from "./protocol.ts";
import { GIB } from "../models/machine/bytes.ts";
import type { Kernels } from "./library.ts";
import { loadKernels } from "./library.ts";
import { loadModel } from "./load.ts";
import { ReadAhead } from "./read-ahead.ts";
import { Replier } from "./replier.ts";
import { Scheduler } from "./scheduler.ts";

/** One turn of one host. */
export interface Client {
  emit(event: ReplyEvent): void;
}

export class RetiredError extends Error {}

const IDLE_SAVE_MS = 20_000;
const DEFAULT_IDLE_MINUTES = 30;
const DEFAULT_DISK_BUDGET_GIB = 20;
/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Shares one model in memory among all of a user's windows and terminals. */
export class Service {
  readonly #home: string;
  readonly #engineFolder: string;
  readonly #scheduler = new Scheduler();
  readonly #stopping = new AbortController();
  /** The turns that are under way on the loaded model. */
  readonly #turns = new Set<Client>();
  readonly #readAheads = new Set<ReadAhead>();
  #kernels: Promise<Kernels> | undefined;
  #loaded: { key: string; replier: Replier; resident: Resident } | undefined;
  #idleMinutes = DEFAULT_IDLE_MINUTES;
  #idleTimers: NodeJS.Timeout[] = [];
  #hasEnded = false;
  readonly #ending = Promise.withResolvers<undefined>();

  constructor(home: string, engineFolder: string) {
    this.#home = home;
    this.#engineFolder = engineFolder;
    this.#restartIdleTimers();
  }

  /** Resolves when the service has saved its state and takes no more requests. */
  get ended(): Promise<void> {
    return this.#ending.promise;
  }

  get resident(): Resident | undefined {
    return this.#loaded?.resident;
  }

  async reply(
    client: Client,
    settings: EngineSettings,
    request: ReplyRequest,
    cancel: AbortSignal,
  ): Promise<AssistantMessage> {
    const signal = AbortSignal.any([cancel, this.#stopping.signal]);
    const model = await identifyModel(settings.path);
    const key = keyOf(model, settings);
    await this.#yieldReadAhead(key, request);
    if (cancel.aborted) return unsaid("stopped");
    if (key !== this.#loaded?.key) this.leave(client);
    const isReady = () => key === this.#loaded?.key || this.#turns.size === 0;
    if (!this.#scheduler.isIdle || !isReady()) client.emit({ type: "waiting" });

    // A stop is answered at once, even while a model loads. The load goes on, for the next request.
    const loading = Promise.withResolvers<AssistantMessage>();
    let isReplying = false;
    const giveUp = () => {
      if (!isReplying) loading.resolve(unsaid("stopped"));
    };
    signal.addEventListener("abort", giveUp);

    const run = async () => {
      if (this.#hasEnded) throw new RetiredError();
      if (signal.aborted) return unsaid("stopped");
      this.#turns.add(client);
      const replier = await this.#replierFor(key, model, settings, client);
      replier.cache.budget = (settings.diskBudgetGiB ?? DEFAULT_DISK_BUDGET_GIB) * GIB;
      isReplying = true;
      return replier.reply(request, (event) => client.emit(event), signal);
    };
    const replied = this.#scheduler.run({ run, isReady, urgent: request.urgent, signal }).finally(() => {
      // A listener would keep the signal, and with it the whole conversation, for ever.
      signal.removeEventListener("abort", giveUp);
      this.#idleMinutes = settings.idleMinutes ?? DEFAULT_IDLE_MINUTES;
      this.#restartIdleTimers();
      void this.#withReplier((replier) => replier.autosave());
    });
    const message = await Promise.race([loading.promise, replied]);
    if (this.#stopping.signal.aborted && message.ending === "stopped")
      throw new Error("The engine was told to stop.");
    return message;
  }

  /** Never loads a model, and never displaces a turn that is under way. */
  async prefetch(settings: EngineSettings, request: ReplyRequest): Promise<void> {
    const key = keyOf(await identifyModel(settings.path), settings);
    await this.#yieldReadAhead(key, request);
    if (!this.#scheduler.isIdle) return;
    const ahead = new ReadAhead();
    this.#readAheads.add(ahead);
    await this.#withReplier(async (replier) => {
      const isFree = this.#turns.size === 0 || replier.cache.holds(request.session);
      if (key === this.#loaded?.key && isFree) await replier.readAhead(request, ahead);
    }).finally(() => this.#readAheads.delete(ahead));
    this.#restartIdleTimers();
  }

  leave(client: Client): void {
    this.#turns.delete(client);
    this.#scheduler.reconsider();
  }

  async save(session: string, evenIfStripped: boolean): Promise<void> {
    const cache = this.#loaded?.replier.cache;
    if (cache?.holds(session))
      await this.#withReplier((replier) => replier.cache.save(evenIfStripped && cache.holds(session)));
    await cache?.flush();
    const failure = cache?.takeFailure();
    if (failure) throw new Error(failure);
  }

  async forget(session: string): Promise<void> {
    await this.#loaded?.replier.cache.forget(session);
  }

  /** Ends once no turn is under way. */
  retire(): void {
    this.#end(() => this.#turns.size === 0);
  }

  stop(): void {
    this.#stopping.abort();
    this.#end(() => true);
  }

  async #yieldReadAhead(key?: string, request?: ReplyRequest): Promise<void> {
    if (this.#readAheads.size === 0) return;
    const replier = key === this.#loaded?.key ? this.#loaded?.replier : undefined;
    const prompt = request && (await replier?.promptFor(request));
    for (const ahead of this.#readAheads) ahead.giveWay(prompt?.tokens);
  }

  #end(isReady: () => boolean): void {
    void this.#yieldReadAhead();
    const run = async () => {
      this.#hasEnded = true;
      // Whoever waited for these turns is told to ask the next worker.
      this.#turns.clear();
      await this.#unload().finally(() => this.#ending.resolve(undefined));
    };
    void this.#scheduler.run({ run, isReady, isChore: true });
  }

  async #replierFor(key: string, model: string, settings: EngineSettings, client: Client): Promise<Replier> {
    if (this.#loaded?.key === key) return this.#loaded.replier;
    client.emit({ type: "loading", fraction: 0 });
    await this.#unload();
    const kernels = await (this.#kernels ??= loadKernels(this.#engineFolder));
    let isLoading = true;
    const loaded = await loadModel(kernels, settings, (fraction) => {
      if (isLoading) client.emit({ type: "loading", fraction });
    });
    isLoading = false;
    for (const text of loaded.notices) client.emit({ type: "notice", text });
    const replier = new Replier(loaded, this.#home, { model, build: kernels.library.build });
    const resident = { path: settings.path, device: loaded.device, contextSize: loaded.contextSize };
    this.#loaded = { key, replier, resident };
    return replier;
  }

  async #unload(): Promise<void> {
    const replier = this.#loaded?.replier;
    this.#loaded = undefined;
    await replier?.close();
  }

  #withReplier(work: (replier: Replier) => Promise<void>): Promise<void> {
    return this.#scheduler.run({
      run: async () => this.#loaded && work(this.#loaded.replier),
      isChore: true,
    });
  }

  #restartIdleTimers(): void {
    this.#idleTimers.forEach(clearTimeout);
    const whenIdle = (ms: number, act: () => void) =>
      setTimeout(
        () => {
          if (this.#scheduler.isIdle) act();
          else this.#restartIdleTimers();
        },
        Math.min(ms, LONGEST_TIMER_MS),
      );
    this.#idleTimers = [
      whenIdle(IDLE_SAVE_MS, () => void this.#withReplier((replier) => replier.cache.save())),
      // A turn may wait for its user all night. Its state is saved, and it goes on with the next worker.
      whenIdle(this.#idleMinutes * 60_000, () => {
        this.#end(() => true);
      }),
    ];
  }
}

/** Requests with the same key can share a loaded model. */
function keyOf(model: string, { contextSize, gpuLayers, cpuExpertLayers }: EngineSettings): string {
  return [model, contextSize, gpuLayers, cpuExpertLayers].join(" ");
}
