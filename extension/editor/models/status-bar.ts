import * as vscode from "vscode";
import type { ReplyEvent } from "../../models/model.ts";
import type { Resident } from "../../worker/protocol.ts";
import * as protocol from "../../worker/protocol.ts";
import type { Link } from "../../models/worker-link.ts";
import { findWorker } from "../../models/worker-link.ts";
import { percent } from "../../base/wording.ts";
import type { Downloads } from "./downloads.ts";
import { chosenName, engineSettings, modelSettings } from "./settings.ts";

const LONGEST_NAME = 28;

/** The model, the device that it runs on, and what it is doing. */
export class StatusBar implements vscode.Disposable {
  readonly #item = vscode.window.createStatusBarItem("ds4.model", vscode.StatusBarAlignment.Right);
  readonly #home: string;
  readonly #downloads: Downloads;
  /** What each of this window's turns is at. */
  readonly #turns = new Map<string, string>();
  #failedModel: string | undefined;
  #link: Promise<Link | undefined> | undefined;
  #resident: Resident | undefined;

  constructor(home: string, downloads: Downloads) {
    this.#home = home;
    this.#downloads = downloads;
    this.#item.name = "DS4 Code";
    this.#item.command = "ds4.selectModel";
    this.#item.show();
  }

  /** The chosen model, if the worker has it in memory. */
  get resident(): Resident | undefined {
    return this.#resident?.path === engineSettings().path ? this.#resident : undefined;
  }

  see(session: string, event?: ReplyEvent): void {
    let state = event?.type === "waiting" ? "waiting" : "working";
    if (event?.type === "loading") state = `loading ${percent(event.fraction)}`;
    if (event?.type === "prefill" && event.done === 0) void this.askWorker();
    if (this.#turns.get(session) === state) return;
    this.#turns.set(session, state);
    this.#failedModel = undefined;
    this.draw();
  }

  endTurn(session: string): void {
    this.#turns.delete(session);
    this.draw();
  }

  fail(): void {
    this.#failedModel = modelSettings().model;
    if (this.#link) void this.askWorker();
  }

  /** Learns what the worker holds, if there is one, and keeps a line open to hear when it goes. */
  async askWorker(): Promise<void> {
    const link = await (this.#link ??= this.#openLink());
    this.#resident = (await link?.connection.sendRequest(protocol.resident).catch(() => null)) ?? undefined;
    this.draw();
  }

  draw(): void {
    const { text, tooltip } = this.#look();
    this.#item.text = text;
    this.#item.tooltip = `${tooltip}\nClick to select a model.`;
  }

  dispose(): void {
    this.#item.dispose();
    void this.#link?.then((link) => link?.connection.dispose());
  }

  #look(): { text: string; tooltip: string } {
    const download = this.#downloads.running;
    const { model, endpoint } = modelSettings();
    if (download) {
      const text = `$(cloud-download) ${download.name} · ${percent(download.fraction)}`;
      return { text, tooltip: "DS4 Code is downloading a model." };
    }
    if (!model) return { text: "$(chip) No model", tooltip: "DS4 Code has no model." };

    const { resident } = this;
    const [activity] = this.#turns.values();
    const state =
      this.#failedModel === model ? "failed" : (activity ?? (endpoint || resident ? "ready" : "not loaded"));
    const place = endpoint ? URL.parse(endpoint)?.host : resident?.device;
    const icon = activity ? "loading~spin" : endpoint ? "cloud" : "chip";
    const name = chosenName();
    const shortName = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
    const context = resident ? `\n${resident.contextSize.toLocaleString("en")} tokens of context` : "";
    return {
      text: `$(${icon}) ${[shortName, place, state].filter(Boolean).join(" · ")}`,
      tooltip: model + context,
    };
  }

  async #openLink(): Promise<Link | undefined> {
    const link = await findWorker(this.#home).catch(() => undefined);
    void Promise.resolve(link?.closed).then(() => {
      this.#link = this.#resident = undefined;
      this.draw();
    });
    return link;
  }
}
