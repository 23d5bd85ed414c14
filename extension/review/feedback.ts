import { existsSync } from "node:fs";
import { appendFile, mkdir, readFile, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { feedbackPath } from "../base/data-files.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { listed } from "../base/wording.ts";
import { truncate } from "../edits/listing.ts";
import type { FileAdapter } from "../workspace/file-adapter.ts";
import { labelIn } from "../workspace/paths.ts";
import { type Change, creates, visiblePart } from "./changes.ts";
import { withLocks } from "./data-folder.ts";

const MAX_PLACES = 10;
const MAX_SENTENCES = 20;

/** Tells each session's model what the user did with its changes. The sentences wait in a file until then. */
export class Feedback {
  readonly #home: string;
  readonly #adapter: FileAdapter;

  constructor(home: string, adapter: FileAdapter) {
    this.#home = home;
    this.#adapter = adapter;
  }

  add(session: string, sentence: string): Promise<void> {
    const path = feedbackPath(this.#home, session);
    return withLocks(this.#home, [path], async () => {
      await mkdir(dirname(path), { recursive: true, mode: OWNER_ONLY_FOLDER });
      await appendFile(path, `${sentence}\n`, { mode: OWNER_ONLY_FILE });
    });
  }

  /** Adds a sentence for each session that took part in these changes. `lines` are the text that holds them. */
  async report(
    verb: "rejected" | "restored",
    changes: readonly Change[],
    path: string,
    lines: readonly string[],
  ) {
    for (const session of new Set(changes.flatMap((change) => change.sessions))) {
      const own = changes.filter((change) => change.sessions.includes(session));
      const label = labelIn(this.#adapter.folders, path);
      await this.add(session, `The user ${verb} your ${describeChanges(own, label, lines)}.`);
    }
  }

  /** Returns at most one note, however often the user went back and forth, and removes what it says. */
  async take(session: string): Promise<string[]> {
    const path = feedbackPath(this.#home, session);
    if (!existsSync(path)) return [];
    const all = await withLocks(this.#home, [path], async () => {
      const text = await readFile(path, "utf8").catch(() => "");
      await rm(path, { force: true });
      return text.split("\n").filter(Boolean);
    });
    const latest = all.filter((sentence, index) => !all.includes(sentence, index + 1));
    const excess = latest.length - MAX_SENTENCES;
    const omitted = excess > 0 ? [`(${excess} more like these are left out.)`] : [];
    return latest.length > 0 ? [[...omitted, ...latest.slice(-MAX_SENTENCES)].join("\n")] : [];
  }
}

function describeChanges(changes: readonly Change[], label: string, lines: readonly string[]): string {
  if (changes.some(creates)) return `new file ${label}`;
  if (lines.length === 0) return `deletion of ${label}`;
  const places = changes.map((change) => {
    const { start, removed } = visiblePart(change);
    const added = lines.slice(change.start, change.end);
    const sample = (added.length > 0 ? added : removed).find((line) => line.trim())?.trim() ?? "";
    return `line ${start + 1} (${added.length > 0 ? "" : "removing "}\`${truncate(sample, 50)}\`)`;
  });
  return `change to ${label} at ${listed(places, MAX_PLACES)}`;
}
