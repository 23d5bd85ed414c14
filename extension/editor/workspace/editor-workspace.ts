import { basename } from "node:path";
import * as vscode from "vscode";
import { differences } from "../../edits/differences.ts";
import { linesOf } from "../../review/changes.ts";
import type {
  Changed,
  Origin,
  ChangeRequest,
  Revision,
  TextFile,
  Workspace,
} from "../../workspace/workspace.ts";
import type { Approvals } from "../review/approvals.ts";
import type { ReviewTracker } from "../review/tracker.ts";
import { workspaceFolders } from "../settings.ts";
import { documentAt, pathOf } from "./documents.ts";
import { ErrorWatch } from "./error-watch.ts";
import { codecFor, inspectToRead, whatwgName } from "./open-file.ts";
import { refuseIfUnsaved } from "./writer.ts";

/** A session, or one of its turns. */
type Scope = Pick<Origin, "session"> & Partial<Origin>;

const UNSAVED = "The user has unsaved changes in this file, so it is not saved: the disk has the old text.";

/** The files as the user sees them in the editor. Every change goes through review. */
export class EditorWorkspace implements Workspace {
  readonly #tracker: ReviewTracker;
  readonly #approvals: Approvals;
  /** By session, then by path. */
  readonly #errorWatches = new Map<string, Map<string, ErrorWatch>>();

  constructor(tracker: ReviewTracker, approvals: Approvals) {
    this.#tracker = tracker;
    this.#approvals = approvals;
  }

  get folders(): readonly string[] {
    return workspaceFolders();
  }

  async read(path: string): Promise<TextFile | undefined> {
    const { text, flaw } = await inspectToRead(path);
    return text === undefined ? undefined : { text, flaw };
  }

  legacyEncodingIn(folder: string): string | undefined {
    return whatwgName(codecFor(folder).encoding);
  }

  unsaved(): Promise<string[]> {
    const documents = vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty);
    return Promise.resolve(documents.flatMap((document) => pathOf(document) ?? []));
  }

  async change<Result extends Revision>(
    path: string,
    revise: (text: string | undefined) => Result,
    request: ChangeRequest,
  ): Promise<Changed<Result>> {
    const { session, turn } = request.origin;
    const watches = this.#errorWatches.get(session) ?? new Map<string, ErrorWatch>();
    const watch = new ErrorWatch(path, turn, watches.get(path));
    const revision = await this.#apply(path, revise, request);
    this.#errorWatches.set(session, watches.set(path, watch));
    // The change is made: a file that cannot be shown must not make it look failed.
    await watch.begin().catch(() => undefined);
    return { revision, remarks: documentAt(path)?.isDirty ? [UNSAVED] : [] };
  }

  async delete(path: string, request: ChangeRequest): Promise<void> {
    const remove = (text: string | undefined) => {
      if (text === undefined) throw new Error(`${basename(path)} does not exist.`);
      refuseIfUnsaved(path);
      return { text: undefined };
    };
    await this.#apply(path, remove, request);
  }

  async move(from: string, to: string, { origin, signal }: ChangeRequest): Promise<void> {
    const isAgreed = this.#approvals.areRequired;
    if (isAgreed) await this.#approvals.askToMove(from, to, signal);
    await this.#tracker.move(from, to, origin, isAgreed ? "user" : "agent");
  }

  async takeFeedback(session: string): Promise<string[]> {
    const errors = await this.takeErrors({ session });
    return [...(await this.#tracker.takeFeedback(session)), ...errors];
  }

  async awaitChecks(origin: Origin): Promise<void> {
    await Promise.all(this.#watchesOf(origin).map((watch) => watch.checked()));
  }

  async takeErrors(scope: Scope): Promise<string[]> {
    return (await Promise.all(this.#watchesOf(scope).map((watch) => watch.take()))).flat();
  }

  #watchesOf({ session, turn }: Scope): ErrorWatch[] {
    const watches = this.#errorWatches.get(session) ?? new Map<string, ErrorWatch>();
    for (const [path, watch] of watches) if (!watch.isCurrent) watches.delete(path);
    return [...watches.values()].filter((watch) => turn === undefined || watch.turn === turn);
  }

  async #apply<Result extends { text: string | undefined }>(
    path: string,
    revise: (text: string | undefined) => Result,
    { origin, signal }: ChangeRequest,
  ): Promise<Result> {
    if (!this.#approvals.areRequired)
      return this.#tracker.revise(path, revise, { origin, signal, author: "agent" });

    // The user may edit the file while the preview is open. Their consent holds if the change is still the same.
    for (;;) {
      const file = await this.read(path);
      if (file?.flaw) throw new Error(file.flaw);
      const proposed = revise(file?.text);
      if (proposed.text === file?.text) return proposed;
      await this.#approvals.askToChange(path, file?.text, proposed.text, signal);
      const agreed = essenceOf(file?.text, proposed.text);
      const ifAgreed = (text: string | undefined) => {
        const revision = revise(text);
        return essenceOf(text, revision.text) === agreed ? { text: revision.text, revision } : { text };
      };
      const { revision } = await this.#tracker.revise(path, ifAgreed, { origin, signal, author: "user" });
      if (revision) return revision;
    }
  }
}

/** The lines that go and come, wherever they are. */
function essenceOf(before: string | undefined, after: string | undefined): string {
  const [old, wanted] = [linesOf(before), linesOf(after)];
  return JSON.stringify(
    differences(old, wanted).map((each) => [
      old.slice(each.before.start, each.before.end),
      wanted.slice(each.after.start, each.after.end),
    ]),
  );
}
