// What each turn did to files, with every version's bytes. Stored for later releases too: change nothing.
import { createHash } from "node:crypto";
import { appendFile, mkdir, readdir, readFile, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import * as z from "zod";
import { Refusal } from "../edits/refusal.ts";
import { FatalToolError, ifMissing, whyNotWritten } from "../base/errors.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { historyFolder } from "../sessions/files.ts";
import type { Origin } from "../workspace/workspace.ts";
import { statFile } from "../workspace/disk.ts";
import { whileSaving } from "../workspace/temp-files.ts";
import { writeAtomic } from "../base/write-atomic.ts";

const KEPT_DAYS = 30;
const DAY_MS = 86_400_000;

/** `copy` names a file beside the turn's log. */
const version = z.object({ copy: z.string(), encoding: z.string(), mode: z.number().optional() });
/** `leg` 0 is the turn itself, 1 its undoing, 2 the undoing of that, and so on. */
const step = z.union([
  z.object({ leg: z.number(), from: z.string(), to: z.string() }),
  z.object({ leg: z.number(), path: z.string(), before: version.optional(), after: version.optional() }),
]);
export type Version = z.infer<typeof version>;
export type Step = z.infer<typeof step>;

export interface Content {
  readonly bytes: Uint8Array;
  readonly encoding: string;
  readonly mode?: number;
}

export interface Leg extends Origin {
  readonly leg?: number;
}

export class History {
  readonly #home: string;
  /** By the path of a turn's log. The chat asks for every turn that it shows, again and again. */
  readonly #lastLegs = new Map<string, number | undefined>();
  #stepCount = 0;

  constructor(home: string) {
    this.#home = home;
  }

  /** How many steps this object has logged. */
  get stepCount(): number {
    return this.#stepCount;
  }

  /** Stores both versions durably, and only then lets `apply` touch the file. It resolves with whether it did. */
  async change(
    origin: Leg,
    path: string,
    contents: { readonly before?: Content; readonly after?: Content },
    apply: () => Promise<boolean>,
  ): Promise<boolean> {
    const keep = (content?: Content) => content && this.#keep(origin, path, content);
    const [before, after] = await orStop(
      `${basename(path)} was not changed, as no copy of it could be kept`,
      () => Promise.all([keep(contents.before), keep(contents.after)]),
    );
    const save = () => whileSaving(this.#home, path, apply);
    if (!(await orStop(`${basename(path)} could not be saved and is as it was`, save))) return false;
    await this.#log(origin, { leg: origin.leg ?? 0, path, before, after });
    return true;
  }

  async move(origin: Leg, from: string, to: string, apply: () => Promise<void>): Promise<void> {
    await apply();
    await this.#log(origin, { leg: origin.leg ?? 0, from, to });
  }

  /** The steps of the turn itself or, once it has been undone, of the latest undoing. */
  async lastLeg(origin: Origin): Promise<Step[]> {
    const log = await readFile(this.#logPath(origin), "utf8").catch(ifMissing(""));
    const steps = log.split("\n").flatMap(parseStep);
    return steps.filter(({ leg }) => leg === steps.at(-1)?.leg);
  }

  /** Nothing if the turn changed no file. */
  async lastLegNumber(origin: Origin): Promise<number | undefined> {
    const key = this.#logPath(origin);
    if (!this.#lastLegs.has(key)) {
      const [step] = await this.lastLeg(origin);
      this.#lastLegs.set(key, this.#lastLegs.get(key) ?? step?.leg);
    }
    return this.#lastLegs.get(key);
  }

  bytesOf({ session }: Origin, { copy }: Version): Promise<Buffer> {
    return readFile(join(historyFolder(this.#home, session), copy));
  }

  /** Forgets the sessions that have changed no file for a long time. */
  async prune(): Promise<void> {
    for (const session of await readdir(historyFolder(this.#home, "")).catch(ifMissing<string[]>([]))) {
      const folder = historyFolder(this.#home, session);
      if (Date.now() - (await stat(folder)).mtimeMs > KEPT_DAYS * DAY_MS)
        await rm(folder, { recursive: true, force: true });
    }
  }

  async #keep({ session }: Origin, path: string, { bytes, encoding, mode }: Content): Promise<Version> {
    const folder = await this.#folder(session);
    const copy = `${createHash("sha256").update(bytes).digest("hex").slice(0, 24)}-${basename(path).slice(-60)}`;
    if (!(await statFile(join(folder, copy))))
      await writeAtomic(join(folder, copy), (file) => file.writeFile(bytes), { isDurable: true });
    return { copy, encoding, mode };
  }

  async #log(origin: Origin, entry: Step): Promise<void> {
    await orStop("The change was made, but could not be noted for Undo", async () => {
      await this.#folder(origin.session);
      // The newline comes first, so that a torn line cannot spoil the next.
      await appendFile(this.#logPath(origin), `\n${JSON.stringify(entry)}`, {
        mode: OWNER_ONLY_FILE,
        flush: true,
      });
    });
    this.#lastLegs.set(this.#logPath(origin), entry.leg);
    this.#stepCount++;
  }

  async #folder(session: string): Promise<string> {
    const folder = historyFolder(this.#home, session);
    await mkdir(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    return folder;
  }

  #logPath({ session, turn }: Origin): string {
    return join(historyFolder(this.#home, session), `${encodeURIComponent(turn)}.jsonl`);
  }
}

function parseStep(line: string): Step[] {
  try {
    return [step.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/** A write that fails, unlike one that is refused, is nothing that the model can work around. */
export async function orStop<Result>(what: string, write: () => Promise<Result>): Promise<Result> {
  try {
    return await write();
  } catch (cause) {
    if (cause instanceof Refusal) throw cause;
    throw new FatalToolError(`${what}: ${whyNotWritten(cause)}.`, { cause });
  }
}
