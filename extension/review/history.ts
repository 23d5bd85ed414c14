// The undo history: a log of what each turn did to files, and a copy of every version that the logs name.
// Later releases must be able to read what is stored here.
import { appendFile, mkdir, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import * as z from "zod";
import { historyFolder } from "../base/data-files.ts";
import { FatalToolError, ifMissing, whyNotWritten } from "../base/errors.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { writeAtomic } from "../base/write-atomic.ts";
import { EditRefusal } from "../edits/refusal.ts";
import { statFile } from "../workspace/disk.ts";
import { whileSaving } from "../workspace/temp-files.ts";
import type { Origin } from "../workspace/workspace.ts";
import { parseJson, removeExpired, withLocks } from "./data-folder.ts";
import { announceChange, hash } from "./stored.ts";

/** `copy` names a file beside the turn's log. */
const storedVersion = z.object({ copy: z.string(), encoding: z.string(), mode: z.number().optional() });
/** One line of a log: a move, or a change of text. `leg` is the stored name of `HistoryOrigin.round`. */
const historyStep = z.union([
  z.object({ leg: z.number(), from: z.string(), to: z.string() }),
  z.object({
    leg: z.number(),
    path: z.string(),
    before: storedVersion.optional(),
    after: storedVersion.optional(),
  }),
]);
export type StoredVersion = z.infer<typeof storedVersion>;
export type HistoryStep = z.infer<typeof historyStep>;

interface FileContent {
  readonly bytes: Uint8Array;
  readonly encoding: string;
  readonly mode?: number;
}

export interface HistoryOrigin extends Origin {
  /** Round 0, the default, is the turn itself. Round 1 is its undo, round 2 its redo, and so on. */
  readonly round?: number;
}

export class History {
  /** Goes up whenever the state of some turn may have changed. */
  version = 0;
  readonly #home: string;
  /** By the path of a turn's log. Logs only grow, so an entry is valid as long as its log has that size. */
  readonly #lastRounds = new Map<string, { size: number; round: number | undefined }>();

  constructor(home: string) {
    this.#home = home;
  }

  /** Stores both versions durably, and only then lets `apply` touch the file. Resolves with whether it did. */
  async change(
    origin: HistoryOrigin,
    path: string,
    contents: { readonly before?: FileContent; readonly after?: FileContent },
    apply: () => Promise<boolean>,
  ): Promise<boolean> {
    const keep = (content?: FileContent) => content && this.#keepCopy(origin, path, content);
    const [before, after] = await fatalOnFailure(
      `${basename(path)} was not changed, as no copy of it could be kept`,
      () => Promise.all([keep(contents.before), keep(contents.after)]),
    );
    const save = () => whileSaving(this.#home, path, apply);
    if (!(await fatalOnFailure(`${basename(path)} could not be saved and is as it was`, save))) return false;
    await this.#log(origin, { leg: origin.round ?? 0, path, before, after });
    return true;
  }

  async move(origin: HistoryOrigin, from: string, to: string, apply: () => Promise<void>): Promise<void> {
    await apply();
    await this.#log(origin, { leg: origin.round ?? 0, from, to });
  }

  /** Returns the steps of the turn's latest round: the turn itself, or its latest undo or redo. */
  lastRound(origin: Origin): Promise<HistoryStep[]> {
    return readLastRound(this.#logPath(origin));
  }

  /** Returns undefined if the turn changed no file. */
  lastRoundNumber(origin: Origin): Promise<number | undefined> {
    return this.#lastRoundIn(this.#logPath(origin));
  }

  /** Updates `version` if another process has added to a turn that `lastRoundNumber` was asked about. */
  async refresh(): Promise<void> {
    await Promise.allSettled([...this.#lastRounds.keys()].map((log) => this.#lastRoundIn(log)));
  }

  /** Keeps two windows, or two clicks, from undoing one turn at the same time. */
  withTurnLocked<Result>(origin: Origin, work: () => Promise<Result>): Promise<Result> {
    return withLocks(this.#home, [this.#logPath(origin)], work);
  }

  bytesOf({ session }: Origin, { copy }: StoredVersion): Promise<Buffer> {
    return readFile(join(historyFolder(this.#home, session), copy));
  }

  /** Removes the history of the sessions that have changed no file for a long time. */
  prune(): Promise<void> {
    return removeExpired(historyFolder(this.#home, ""));
  }

  async #lastRoundIn(log: string): Promise<number | undefined> {
    const size = (await stat(log).catch(ifMissing(undefined)))?.size ?? 0;
    const cached = this.#lastRounds.get(log);
    if (cached?.size === size) return cached.round;
    const round = (await readLastRound(log))[0]?.leg;
    this.#lastRounds.set(log, { size, round });
    if (cached && cached.round !== round) this.version++;
    return round;
  }

  async #keepCopy(
    { session }: Origin,
    path: string,
    { bytes, encoding, mode }: FileContent,
  ): Promise<StoredVersion> {
    const folder = await this.#createFolder(session);
    const copy = `${hash(bytes, 24)}-${basename(path).slice(-60)}`;
    if (!(await statFile(join(folder, copy))))
      await writeAtomic(join(folder, copy), (file) => file.writeFile(bytes), { isDurable: true });
    return { copy, encoding, mode };
  }

  async #log(origin: Origin, step: HistoryStep): Promise<void> {
    await fatalOnFailure("The change was made, but could not be noted for Undo", async () => {
      await this.#createFolder(origin.session);
      // The newline comes first, so that a line that a crash cut short cannot spoil the next.
      await appendFile(this.#logPath(origin), `\n${JSON.stringify(step)}`, {
        mode: OWNER_ONLY_FILE,
        flush: true,
      });
    });
    this.version++;
    await announceChange(this.#home);
  }

  async #createFolder(session: string): Promise<string> {
    const folder = historyFolder(this.#home, session);
    await mkdir(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    return folder;
  }

  #logPath({ session, turn }: Origin): string {
    return join(historyFolder(this.#home, session), `${encodeURIComponent(turn)}.jsonl`);
  }
}

async function readLastRound(log: string): Promise<HistoryStep[]> {
  const lines = (await readFile(log, "utf8").catch(ifMissing(""))).split("\n");
  const steps = lines.flatMap((line) => parseJson(historyStep, line) ?? []);
  return steps.filter(({ leg }) => leg === steps.at(-1)?.leg);
}

/** Makes a failed write end the turn. A refused write does not, since the model can work around a refusal. */
export async function fatalOnFailure<Result>(message: string, write: () => Promise<Result>): Promise<Result> {
  try {
    return await write();
  } catch (cause) {
    if (cause instanceof EditRefusal) throw cause;
    throw new FatalToolError(`${message}: ${whyNotWritten(cause)}.`, { cause });
  }
}
