import * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import type { Offer } from "../../models/catalogue/catalogue.ts";
import { CATALOGUE } from "../../models/catalogue/catalogue.ts";
import { discardDownload, unfinishedBytes } from "../../models/catalogue/partial-files.ts";
import { progressReporter } from "../../models/catalogue/progress.ts";
import { formatBytes } from "../../models/machine/bytes.ts";
import type { LiveCard } from "./cards.ts";
import { chooseModel, editorProxy, modelSettings } from "./settings.ts";

interface Running {
  readonly pause: AbortController;
  text: string;
  fraction: number;
}

interface Halted {
  readonly bytes: number;
  readonly problem?: string;
  readonly wantsToken?: boolean;
}

const TOKEN_SECRET = "hub token";

/** The downloads that this window runs, and those that were left unfinished. */
export class Downloads implements vscode.Disposable {
  readonly #home: string;
  readonly #secrets: vscode.SecretStorage;
  readonly #changed: () => void;
  readonly #states = new Map<Offer, Running | Halted>();

  constructor(home: string, secrets: vscode.SecretStorage, changed: () => void) {
    this.#home = home;
    this.#secrets = secrets;
    this.#changed = changed;
  }

  /** For the status bar. */
  get running(): { name: string; fraction: number } | undefined {
    for (const [{ name }, state] of this.#states)
      if ("pause" in state) return { name, fraction: state.fraction };
    return undefined;
  }

  cards(): LiveCard[] {
    return [...this.#states].map(([offer, state]) =>
      "pause" in state ? runningCard(offer, state) : this.#haltedCard(offer, state),
    );
  }

  /** Finds what an earlier window left unfinished. It goes on only when the user says so. */
  async findUnfinished(): Promise<void> {
    for (const offer of CATALOGUE) {
      const bytes = await unfinishedBytes(this.#home, offer);
      if (bytes !== undefined && !this.#states.has(offer)) this.#states.set(offer, { bytes });
    }
    this.#changed();
  }

  /** Begins or resumes a download. Its card tells how it goes. */
  start(offer: Offer): void {
    if ("pause" in (this.#states.get(offer) ?? {})) return;
    const running = { pause: new AbortController(), text: "Asking the hub…", fraction: 0 };
    this.#set(offer, running);
    void this.#run(offer, running);
  }

  dispose(): void {
    for (const state of this.#states.values()) if ("pause" in state) state.pause.abort();
  }

  async #run(offer: Offer, running: Running): Promise<void> {
    const chosenBefore = modelSettings().model;
    const halt = async (why?: Omit<Halted, "bytes">) =>
      this.#set(offer, { ...why, bytes: (await unfinishedBytes(this.#home, offer)) ?? 0 });
    try {
      const { downloadModel } = await import("../../models/catalogue/download.ts");
      const path = await downloadModel(offer, {
        home: this.#home,
        token: await this.#secrets.get(TOKEN_SECRET),
        proxy: editorProxy(),
        signal: running.pause.signal,
        onProgress: progressReporter((text, fraction) => {
          Object.assign(running, { text, fraction });
          this.#changed();
        }),
      });
      if (!path) {
        await halt();
        return;
      }
      // A choice that the user has made meanwhile stands.
      const isWanted = modelSettings().model === chosenBefore;
      if (isWanted) await chooseModel(path);
      this.#set(offer, undefined);
      if (!isWanted && (await vscode.window.showInformationMessage(`${offer.name} is downloaded.`, "Use It")))
        await chooseModel(path);
    } catch (error) {
      const wantsToken = error instanceof Error && "wantsToken" in error && error.wantsToken === true;
      await halt({ problem: messageOf(error), wantsToken });
    }
  }

  #haltedCard(offer: Offer, { bytes, problem, wantsToken }: Halted): LiveCard {
    const resume = wantsToken
      ? { label: "Enter Token", run: () => this.#startWithToken(offer) }
      : { label: problem && bytes === 0 ? "Try Again" : "Resume", run: () => this.start(offer) };
    return {
      key: `download ${offer.id}`,
      title: offer.name,
      lines: bytes > 0 || !problem ? [`Paused at ${formatBytes(bytes)}.`] : [],
      problem,
      actions: [
        { ...resume, primary: true },
        { label: "Discard", run: () => this.#discard(offer, bytes) },
      ],
    };
  }

  async #startWithToken(offer: Offer): Promise<void> {
    const token = await vscode.window.showInputBox({
      title: "A Hugging Face access token",
      prompt: "It is kept in VS Code's secret storage. Leave it empty to use HF_TOKEN.",
      password: true,
      ignoreFocusOut: true,
    });
    if (token === undefined) return;
    await (token ? this.#secrets.store(TOKEN_SECRET, token) : this.#secrets.delete(TOKEN_SECRET));
    this.start(offer);
  }

  async #discard(offer: Offer, bytes: number): Promise<void> {
    const question = `Delete the ${formatBytes(bytes)} that have arrived of ${offer.name}?`;
    if (bytes > 0 && !(await vscode.window.showWarningMessage(question, { modal: true }, "Delete"))) return;
    await discardDownload(this.#home, offer);
    this.#set(offer, undefined);
  }

  #set(offer: Offer, state: Running | Halted | undefined): void {
    if (state) this.#states.set(offer, state);
    else this.#states.delete(offer);
    this.#changed();
  }
}

function runningCard({ id, name }: Offer, { text, fraction, pause }: Running): LiveCard {
  return {
    key: `download ${id}`,
    title: name,
    lines: [text],
    progress: fraction,
    actions: [{ label: "Pause", run: () => pause.abort() }],
  };
}
