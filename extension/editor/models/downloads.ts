import * as vscode from "vscode";
import { formatBytes } from "../../base/bytes.ts";
import { messageOf } from "../../base/errors.ts";
import type { Card, CardAction } from "../../core/state.ts";
import type { Download } from "../../models/catalogue/download-plan.ts";
import {
  discardDownload,
  findUnfinishedDownloads,
  progressReporter,
  unfinishedBytes,
} from "../../models/catalogue/download-state.ts";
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
  readonly home: string;
  readonly #secrets: vscode.SecretStorage;
  readonly #onChange: () => void;
  readonly #byId = new Map<string, { download: Download; state: RunningDownload | PausedDownload }>();

  constructor(home: string, secrets: vscode.SecretStorage, onChange: () => void) {
    this.home = home;
    this.#secrets = secrets;
    this.#onChange = onChange;
  }

  /** One download that is under way, for the status bar. */
  get running(): { name: string; fraction: number } | undefined {
    for (const { download, state } of this.#byId.values())
      if ("pause" in state) return { name: download.name, fraction: state.fraction };
    return undefined;
  }

  cards(): ModelCard[] {
    return [...this.#byId.values()].map(({ download, state }) =>
      "pause" in state ? runningCard(download, state) : this.#pausedCard(download, state),
    );
  }

  /** Finds what an earlier window left unfinished. It goes on only when the user says so. */
  async findUnfinished(): Promise<void> {
    for (const download of await findUnfinishedDownloads(this.home)) {
      const bytes = await unfinishedBytes(this.home, download);
      if (bytes !== undefined && !this.#byId.has(download.id)) this.#set(download, { bytes });
    }
  }

  /** Begins or resumes a download. Its card tells how it goes. */
  start(download: Download): void {
    if ("pause" in (this.#byId.get(download.id)?.state ?? {})) return;
    const running = { pause: new AbortController(), text: "Asking the hub…", fraction: 0 };
    this.#set(download, running);
    void this.#run(download, running);
  }

  dispose(): void {
    for (const { state } of this.#byId.values()) if ("pause" in state) state.pause.abort();
  }

  async #run(download: Download, running: RunningDownload): Promise<void> {
    const chosenBefore = settings.values.model;
    const markPaused = async (why?: Omit<PausedDownload, "bytes">) =>
      this.#set(download, { ...why, bytes: (await unfinishedBytes(this.home, download)) ?? 0 });
    try {
      const { downloadModel } = await import("../../models/catalogue/download.ts");
      const path = await downloadModel(download, {
        home: this.home,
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
      if (download.forModel) {
        this.#set(download, undefined);
        await vscode.window.showInformationMessage("The drafter is ready for the model's next load.");
        return;
      }
      // A choice that the user has made meanwhile stands.
      const isWanted = settings.values.model === chosenBefore;
      if (isWanted) await chooseModel(path);
      this.#set(download, undefined);
      if (
        !isWanted &&
        (await vscode.window.showInformationMessage(`${download.name} is downloaded.`, "Use It"))
      )
        await chooseModel(path);
    } catch (error) {
      const wantsToken = error instanceof Error && "wantsToken" in error && error.wantsToken === true;
      await markPaused({ problem: messageOf(error), wantsToken });
    }
  }

  #pausedCard(download: Download, { bytes, problem, wantsToken }: PausedDownload): ModelCard {
    const resume = wantsToken
      ? { label: "Enter Token", run: () => this.#startWithToken(download) }
      : { label: problem && bytes === 0 ? "Try Again" : "Resume", run: () => this.start(download) };
    return {
      key: `download ${download.id}`,
      title: download.name,
      lines: bytes > 0 || !problem ? [`Paused at ${formatBytes(bytes)}.`] : [],
      problem,
      actions: [
        { ...resume, primary: true },
        { label: "Discard", run: () => this.#discard(download, bytes) },
      ],
    };
  }

  async #startWithToken(download: Download): Promise<void> {
    const token = await vscode.window.showInputBox({
      title: "A Hugging Face access token",
      prompt: "It is kept in VS Code's secret storage. Leave it empty to use HF_TOKEN.",
      password: true,
      ignoreFocusOut: true,
    });
    if (token === undefined) return;
    await (token ? this.#secrets.store(TOKEN_SECRET, token) : this.#secrets.delete(TOKEN_SECRET));
    this.start(download);
  }

  async #discard(download: Download, bytes: number): Promise<void> {
    const question = `Delete the ${formatBytes(bytes)} that have arrived of ${download.name}?`;
    if (bytes > 0 && !(await vscode.window.showWarningMessage(question, { modal: true }, "Delete"))) return;
    await discardDownload(this.home, download);
    this.#set(download, undefined);
  }

  #set(download: Download, state: RunningDownload | PausedDownload | undefined): void {
    if (state) this.#byId.set(download.id, { download, state });
    else this.#byId.delete(download.id);
    this.#onChange();
  }
}

function runningCard({ id, name }: Download, { text, fraction, pause }: RunningDownload): ModelCard {
  return {
    key: `download ${id}`,
    title: name,
    lines: [text],
    progress: fraction,
    actions: [{ label: "Pause", run: () => pause.abort() }],
  };
}
