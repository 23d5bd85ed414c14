import * as vscode from "vscode";
import type { ModelEvent } from "../../core/model-router.ts";
import type { Resident } from "../../worker/protocol.ts";
import * as protocol from "../../worker/protocol.ts";
import type { Link } from "../../models/worker-link.ts";
import { findWorker } from "../../models/worker-link.ts";
import { percent } from "../../base/wording.ts";
import type { Downloads } from "./downloads.ts";
import { settings } from "../settings.ts";

const LONGEST_NAME = 28;

/** Shows the model, the device that it runs on, and what it is doing. */
export class StatusBar implements vscode.Disposable {
  readonly #item = vscode.window.createStatusBarItem("ds4.model", vscode.StatusBarAlignment.Right);
  readonly #home: string;
  readonly #downloads: Downloads;
  /** The state of each of this window's running turns, by session. */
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
    return this.#resident?.path === settings.engine.path ? this.#resident : undefined;
  }

  apply(event: ModelEvent): void {
    const { session, type } = event;
    if (type === "failure") {
      this.#failedModel = settings.values.model;
      if (this.#link) void this.askWorker();
    } else if (type === "end") {
      this.#turns.delete(session);
      this.draw();
    } else {
      // The first prefill event says that the model has been loaded.
      if (type === "prefill" && event.done === 0) void this.askWorker();
      const state =
        type === "loading" ? `loading ${percent(event.fraction)}` : type === "waiting" ? type : "working";
      if (this.#turns.get(session) === state) return;
      this.#turns.set(session, state);
      this.#failedModel = undefined;
      this.draw();
    }
  }

  /** Asks the worker, if one runs, which model it holds. The connection stays open, to notice when the worker ends. */
  async askWorker(): Promise<void> {
    const link = await (this.#link ??= this.#openLink());
    this.#resident = (await link?.connection.sendRequest(protocol.resident).catch(() => null)) ?? undefined;
    this.draw();
  }

  draw(): void {
    const { text, tooltip } = this.#describe();
    this.#item.text = text;
    this.#item.tooltip = `${tooltip}\nClick to select a model.`;
  }

  dispose(): void {
    this.#item.dispose();
    void this.#link?.then((link) => link?.connection.dispose());
  }

  #describe(): { text: string; tooltip: string } {
    const download = this.#downloads.running;
    const { model, endpoint } = settings.values;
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
    const name = settings.modelName;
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
