import * as vscode from "vscode";
import { formatBytes } from "../../base/bytes.ts";
import { messageOf } from "../../base/errors.ts";
import type { Card, CardAction } from "../../core/state.ts";
import { CATALOGUE, type CatalogueEntry } from "../../models/catalogue/catalogue.ts";
import { discardDownload, progressReporter, unfinishedBytes } from "../../models/catalogue/download-state.ts";
import { chooseModel, editorProxy, settings } from "../settings.ts";

/** A card in the panel, with what each of its buttons does. */
export interface ModelCard extends Omit<Card, "actions"> {
  readonly actions: readonly (Omit<CardAction, "id"> & { readonly run: () => unknown })[];
}

interface RunningDownload {
  readonly pause: AbortController;
  text: string;
  fraction: number;
}

interface PausedDownload {
  readonly bytes: number;
  readonly problem?: string;
  readonly wantsToken?: boolean;
}

const TOKEN_SECRET = "hub token";

/** The downloads that this window runs, and those that were left unfinished. */
export class Downloads implements vscode.Disposable {
  readonly #home: string;
  readonly #secrets: vscode.SecretStorage;
  readonly #onChange: () => void;
  readonly #states = new Map<CatalogueEntry, RunningDownload | PausedDownload>();

  constructor(home: string, secrets: vscode.SecretStorage, onChange: () => void) {
    this.#home = home;
    this.#secrets = secrets;
    this.#onChange = onChange;
  }

  /** One download that is under way, for the status bar. */
  get running(): { name: string; fraction: number } | undefined {
    for (const [{ name }, state] of this.#states)
      if ("pause" in state) return { name, fraction: state.fraction };
    return undefined;
  }

  cards(): ModelCard[] {
    return [...this.#states].map(([entry, state]) =>
      "pause" in state ? runningCard(entry, state) : this.#pausedCard(entry, state),
    );
  }

  /** Finds what an earlier window left unfinished. It goes on only when the user says so. */
  async findUnfinished(): Promise<void> {
    for (const entry of CATALOGUE) {
      const bytes = await unfinishedBytes(this.#home, entry);
      if (bytes !== undefined && !this.#states.has(entry)) this.#states.set(entry, { bytes });
    }
    this.#onChange();
  }

  /** Begins or resumes a download. Its card tells how it goes. */
  start(entry: CatalogueEntry): void {
    if ("pause" in (this.#states.get(entry) ?? {})) return;
    const running = { pause: new AbortController(), text: "Asking the hub…", fraction: 0 };
    this.#set(entry, running);
    void this.#run(entry, running);
  }

  dispose(): void {
    for (const state of this.#states.values()) if ("pause" in state) state.pause.abort();
  }

  async #run(entry: CatalogueEntry, running: RunningDownload): Promise<void> {
    const chosenBefore = settings.values.model;
    const markPaused = async (why?: Omit<PausedDownload, "bytes">) =>
      this.#set(entry, { ...why, bytes: (await unfinishedBytes(this.#home, entry)) ?? 0 });
    try {
      const { downloadModel } = await import("../../models/catalogue/download.ts");
      const path = await downloadModel(entry, {
        home: this.#home,
        token: await this.#secrets.get(TOKEN_SECRET),
        proxy: editorProxy(),
        signal: running.pause.signal,
        onProgress: progressReporter((text, fraction) => {
          Object.assign(running, { text, fraction });
          this.#onChange();
        }),
      });
      if (!path) {
        await markPaused();
        return;
      }
      // A choice that the user has made meanwhile stands.
      const isWanted = settings.values.model === chosenBefore;
      if (isWanted) await chooseModel(path);
      this.#set(entry, undefined);
      if (!isWanted && (await vscode.window.showInformationMessage(`${entry.name} is downloaded.`, "Use It")))
        await chooseModel(path);
    } catch (error) {
      const wantsToken = error instanceof Error && "wantsToken" in error && error.wantsToken === true;
      await markPaused({ problem: messageOf(error), wantsToken });
    }
  }

  #pausedCard(entry: CatalogueEntry, { bytes, problem, wantsToken }: PausedDownload): ModelCard {
    const resume = wantsToken
      ? { label: "Enter Token", run: () => this.#startWithToken(entry) }
      : { label: problem && bytes === 0 ? "Try Again" : "Resume", run: () => this.start(entry) };
    return {
      key: `download ${entry.id}`,
      title: entry.name,
      lines: bytes > 0 || !problem ? [`Paused at ${formatBytes(bytes)}.`] : [],
      problem,
      actions: [
        { ...resume, primary: true },
        { label: "Discard", run: () => this.#discard(entry, bytes) },
      ],
    };
  }

  async #startWithToken(entry: CatalogueEntry): Promise<void> {
    const token = await vscode.window.showInputBox({
      title: "A Hugging Face access token",
      prompt: "It is kept in VS Code's secret storage. Leave it empty to use HF_TOKEN.",
      password: true,
      ignoreFocusOut: true,
    });
    if (token === undefined) return;
    await (token ? this.#secrets.store(TOKEN_SECRET, token) : this.#secrets.delete(TOKEN_SECRET));
    this.start(entry);
  }

  async #discard(entry: CatalogueEntry, bytes: number): Promise<void> {
    const question = `Delete the ${formatBytes(bytes)} that have arrived of ${entry.name}?`;
    if (bytes > 0 && !(await vscode.window.showWarningMessage(question, { modal: true }, "Delete"))) return;
    await discardDownload(this.#home, entry);
    this.#set(entry, undefined);
  }

  #set(entry: CatalogueEntry, state: RunningDownload | PausedDownload | undefined): void {
    if (state) this.#states.set(entry, state);
    else this.#states.delete(entry);
    this.#onChange();
  }
}

function runningCard({ id, name }: CatalogueEntry, { text, fraction, pause }: RunningDownload): ModelCard {
  return {
    key: `download ${id}`,
    title: name,
    lines: [text],
    progress: fraction,
    actions: [{ label: "Pause", run: () => pause.abort() }],
  };
}
