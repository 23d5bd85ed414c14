import * as vscode from "vscode";
import type { AssistantMessage, Thinking } from "../../dialects/messages.ts";
import { THINKING_LEVELS } from "../../dialects/messages.ts";
import { messageOf } from "../../base/errors.ts";
import { remoteHostOf } from "../../models/endpoint/address.ts";
import { Consent } from "../../models/endpoint/consent.ts";
import { LocalModel } from "../../models/local-model.ts";
import { ds4Advice, findDs4 } from "../../models/machine/ds4-process.ts";
import { hasEngine, probeModels, whyNoEngine } from "../../models/machine/probe.ts";
import { surveyMachine } from "../../models/machine/survey.ts";
import type { Model, ReplyEvent, ReplyRequest } from "../../models/model.ts";
import { identifyModel } from "../../models/model-file.ts";
import type { Installation } from "../../base/paths.ts";
import type { LiveCard } from "./cards.ts";
import { actionWith, drawn } from "./cards.ts";
import { showDiagnostics } from "./diagnostics.ts";
import { Downloads } from "./downloads.ts";
import type { Findings } from "./first-run.ts";
import { firstRunCards } from "./first-run.ts";
import { selectModel } from "./select-model.ts";
import type { Destination } from "./servers.ts";
import { Servers } from "./servers.ts";
import { choiceWritten, chosenName, engineSettings, modelSettings } from "./settings.ts";
import { StatusBar } from "./status-bar.ts";
import type { ModelView } from "../../core/state.ts";

/** The window's model: the engine or a server, as the settings say, and the means to choose it. */
export class Models implements Model, vscode.Disposable {
  readonly #changes = new vscode.EventEmitter<void>();
  readonly #home: string;
  readonly #installation: Installation;
  readonly #local: LocalModel;
  readonly #consent = new Consent();
  readonly #servers: Servers;
  readonly #downloads: Downloads;
  readonly #statusBar: StatusBar;
  readonly #parts: vscode.Disposable;
  /** A turn stays with the model that it began on. */
  readonly #turns = new Map<string, Destination>();
  readonly #levels = new Map<string, Promise<readonly Thinking[]>>();
  #findings: Findings;
  #hasLooked = false;

  readonly onDidChange = this.#changes.event;

  constructor({ secrets }: vscode.ExtensionContext, home: string, installation: Installation) {
    this.#home = home;
    this.#installation = installation;
    this.#local = new LocalModel({ home, installation, settings: engineSettings });
    this.#servers = new Servers(secrets, this.#consent);
    this.#downloads = new Downloads(home, secrets, () => this.#changes.fire());
    this.#statusBar = new StatusBar(home, this.#downloads);
    const commands = {
      selectModel: () => selectModel(this.#survey(), this.#downloads, this.#servers),
      connectServer: () => this.#servers.connect(),
      showDiagnostics: async () => showDiagnostics(home, await this.#survey(), this.#statusBar.resident),
    };
    this.#parts = vscode.Disposable.from(
      this.#local,
      this.#downloads,
      this.#statusBar,
      this.#changes,
      this.onDidChange(() => this.#statusBar.draw()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("ds4")) this.#changes.fire();
      }),
      // Another window may have loaded a model meanwhile, or the user may have freed memory.
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (focused) this.#catchUp();
      }),
      ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`ds4.${name}`, run)),
    );
    this.#catchUp();
    void this.#downloads.findUnfinished();
  }

  view(): ModelView {
    const name = chosenName();
    if (!name && !this.#hasLooked) void this.#survey();
    const { endpoint } = modelSettings();
    const chosenHost = name && URL.canParse(endpoint) ? remoteHostOf(endpoint) : undefined;
    const hosts = [...[...this.#turns.values()].map(({ remoteHost }) => remoteHost), chosenHost];
    const remoteHost = [...new Set(hosts)].filter(Boolean).join(", ") || undefined;
    return { name, remoteHost, cards: this.#cards().map(drawn) };
  }

  /** Does what a card's button says. */
  async act(id: string): Promise<void> {
    await actionWith(id, this.#cards())?.run();
  }

  /** All of them, unless the model's file shows that it lacks some. */
  async thinkingLevels(): Promise<readonly Thinking[]> {
    const identity = await this.fileIdentity();
    if (!identity) return THINKING_LEVELS;
    const levels =
      this.#levels.get(identity) ??
      probeModels(this.#installation, [engineSettings().path]).then(
        ([facts]) => facts?.thinkingLevels ?? THINKING_LEVELS,
        () => THINKING_LEVELS,
      );
    this.#levels.set(identity, levels);
    return levels;
  }

  async fileIdentity(): Promise<string | undefined> {
    return modelSettings().endpoint ? undefined : identifyModel(engineSettings().path).catch(() => undefined);
  }

  async reply(
    request: ReplyRequest,
    onEvent: (event: ReplyEvent) => void,
    signal: AbortSignal,
  ): Promise<AssistantMessage> {
    const { session } = request;
    const { model } = this.#turns.get(session) ?? (await this.#beginTurn(request));
    this.#statusBar.see(session);
    const follow = (event: ReplyEvent) => {
      this.#statusBar.see(session, event);
      onEvent(event);
    };
    try {
      return await model.reply(request, follow, signal);
    } catch (error) {
      this.#statusBar.fail();
      void this.#offerDs4(messageOf(error));
      throw error;
    }
  }

  prefetch(request: ReplyRequest): void {
    const { model, endpoint } = modelSettings();
    const isLocal = model && !endpoint && hasEngine(this.#installation);
    (this.#turns.get(request.session)?.model ?? (isLocal ? this.#local : undefined))?.prefetch(request);
  }

  endTurn(session: string): void {
    this.#turns.get(session)?.model.endTurn(session);
    this.#turns.delete(session);
    this.#statusBar.endTurn(session);
    this.#changes.fire();
  }

  dispose(): void {
    this.#parts.dispose();
  }

  async #beginTurn(request: ReplyRequest): Promise<Destination> {
    const destination = await this.#destinationOf(request);
    this.#turns.set(request.session, destination);
    if (destination.remoteHost) this.#changes.fire();
    return destination;
  }

  async #destinationOf(request: ReplyRequest): Promise<Destination> {
    await choiceWritten();
    if (!chosenName()) throw new Error('No model is chosen yet. Choose one with "DS4: Select Model".');
    if (modelSettings().endpoint) return this.#servers.destinationOf(request);
    this.#consent.keepLocal(request.session);
    if (!hasEngine(this.#installation)) throw new Error(whyNoEngine());
    return { model: this.#local };
  }

  #cards(): LiveCard[] {
    return chosenName()
      ? this.#downloads.cards()
      : firstRunCards(this.#findings, this.#downloads, this.#servers);
  }

  #catchUp(): void {
    this.#statusBar.draw();
    if (hasEngine(this.#installation)) void this.#statusBar.askWorker();
    if (this.#hasLooked && !chosenName()) void this.#survey();
  }

  async #survey(): Promise<Findings> {
    this.#hasLooked = true;
    this.#findings = await surveyMachine(this.#home, this.#installation).catch((error: unknown) => ({
      problem: messageOf(error),
    }));
    this.#changes.fire();
    return this.#findings;
  }

  /** Where the engine has refused a model because ds4-server holds the memory, that server is one click away. */
  async #offerDs4(refusal: string): Promise<void> {
    const ds4 = await findDs4();
    if (!ds4?.endpoint || !refusal.endsWith(ds4Advice(ds4))) return;
    if (
      await vscode.window.showInformationMessage(
        "ds4-server is holding the memory that this model needs.",
        "Use ds4-server",
      )
    )
      await this.#servers.connect(ds4.endpoint);
  }
}
