// Decides which files are copied, which are caches, and which have to be read-only for commands.
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { GIB, MIB } from "../../base/bytes.ts";
import { TrackedPaths } from "../git-files.ts";
import { contains } from "../paths.ts";
import { CACHE_TAG, isCache, isMadeByBuild, looksLikeOutput } from "./build-output.ts";
import {
  childPath,
  type Entry,
  lstatIfPresent,
  MAX_COPIED_FILE_BYTES,
  outermost,
  subtreeOf,
} from "./entry.ts";
import { IgnoreRules } from "./ignore-rules.ts";

const OTHER_VERSION_CONTROL = new Set([".hg", ".svn", ".jj"]);
const VIRTUAL_ENVIRONMENT_TAG = "pyvenv.cfg";

/** A change to an entry with one of these names may change the roles of others. */
export const RULE_NAMES: ReadonlySet<string> = new Set([
  ".gitignore",
  ".git",
  CACHE_TAG,
  VIRTUAL_ENVIRONMENT_TAG,
]);

interface Amount {
  entries: number;
  bytes: number;
}

const SMALL_FOLDER: Amount = { entries: 5000, bytes: 200 * MIB };
/** How much is copied of all that may be build output. */
const MAX_OUTPUT: Amount = { entries: 20_000, bytes: GIB };

export type Classification = Pick<Entry, "role" | "isIgnored" | "isOutput" | "mayBeOutput" | "isKept">;

/** It caches the rules that it reads, so each pass over the workspace makes a new one. */
export class Classifier {
  readonly #roots: readonly string[];
  readonly #home: string;
  readonly #entries: readonly Entry[];
  readonly #rules = new Map<Entry, IgnoreRules>();
  readonly #tracked = new Map<string, TrackedPaths>();
  /** What is left of `MAX_OUTPUT`. It is counted only when it is needed. */
  #room: Amount | undefined;

  constructor(roots: readonly string[], home: string, entries: readonly Entry[]) {
    this.#roots = roots;
    this.#home = home;
    this.#entries = entries;
  }

  /** With `keepsIfSmall`, an ignored entry is copied all the same, unless it is a large folder. */
  classify(entry: Entry, keepsIfSmall = false): Classification {
    const { parent, path, name, kind } = entry;
    const plain = { isIgnored: false, isOutput: false, mayBeOutput: false, isKept: false };
    if (path === this.#home) return { ...plain, role: "uncopied" };
    if (!parent || this.#roots.includes(path)) return { ...plain, role: "copied" };
    if (kind === "other") return { ...plain, role: "output" };
    if (isCopiedOutput(parent)) return this.#classifyOutput(entry, parent);
    if (name === ".git") return { ...plain, role: "git" };

    const isSealed = this.#isSealed(entry);
    const isIgnored = parent.isIgnored || isSealed || this.#rulesIn(parent).ignores(path, kind === "folder");
    const isOutput = !isSealed && (parent.isOutput || isCache(entry, isIgnored));
    const isKept = (entry.isKept && !entry.mayBeOutput) || parent.isKept;
    const found = { isIgnored, isOutput, mayBeOutput: false, isKept };
    if (parent.role === "uncopied")
      return { ...found, mayBeOutput: parent.mayBeOutput, role: isOutput ? "output" : "uncopied" };
    if (!isIgnored && !isOutput) return { ...found, role: "copied" };
    const mayBeOutput = !isSealed && !isOutput && this.#mayBeOutput(entry, parent);
    if (this.#isNeeded(path, parent))
      return { ...found, mayBeOutput: mayBeOutput && kind === "folder", role: "copied" };
    if (isOutput || mayBeOutput) return this.#classifyOutput(entry, parent);
    if (isSealed) return { ...found, role: "uncopied" };
    // A link cannot be made read-only, and its copy costs nothing.
    found.isKept ||=
      kind === "link" ||
      (keepsIfSmall && (kind === "file" || fits(measure(path, SMALL_FOLDER), SMALL_FOLDER)));
    return { ...found, role: found.isKept ? "copied" : "uncopied" };
  }

  /** Whether the snapshot lists what is in this folder. */
  looksInto(folder: Entry): boolean {
    return folder.role === "copied" || (folder.role === "uncopied" && !this.#isSealed(folder));
  }

  /** Whether this is the data folder, a virtual environment, or the store of a version control system. */
  #isSealed(entry: Entry): boolean {
    if (entry.kind !== "folder") return false;
    return (
      entry.path === this.#home ||
      OTHER_VERSION_CONTROL.has(entry.name) ||
      existsSync(childPath(entry, VIRTUAL_ENVIRONMENT_TAG))
    );
  }

  #mayBeOutput(entry: Entry, parent: Entry): boolean {
    if (parent.mayBeOutput || looksLikeOutput(entry)) return true;
    // A rule such as `build/*` ignores all that is in a folder, but not the folder.
    return (
      parent.parent !== undefined &&
      looksLikeOutput(parent) &&
      this.#rulesIn(parent).ignores(childPath(parent, "any"), false)
    );
  }

  /** Classifies a cache, or what may be build output. A new rule or tag does not make what has a copy disposable. */
  #classifyOutput(entry: Entry, parent: Entry): Classification {
    const isOutput = parent.isOutput || isCache(entry, true);
    const wasCopied = entry.role === "copied" && (entry.blob ?? entry.children) !== undefined;
    const found = { isIgnored: true, isOutput: false, mayBeOutput: true, isKept: false };
    const isCandidate = wasCopied || (!isOutput && !(entry.role === "output" && entry.mayBeOutput));
    const isTooLarge = entry.size > MAX_COPIED_FILE_BYTES;
    if (isCandidate && !isTooLarge && (isCopiedOutput(parent) || this.#reserveRoom(entry, wasCopied)))
      return { ...found, isKept: true, role: "copied" };
    if (isOutput) return { ...found, isOutput, mayBeOutput: false, role: "output" };
    return {
      ...found,
      role: isMadeByBuild(entry) ? "output" : entry.kind === "link" ? "copied" : "uncopied",
    };
  }

  /** Returns whether the entry may have a copy. One that has a copy gives it up only if there is too much in all. */
  #reserveRoom(entry: Entry, wasCopied: boolean): boolean {
    const room = (this.#room ??= roomForOutput(this.#entries));
    if (wasCopied && !isOverdrawn(room)) return true;
    const amount = wasCopied ? amountOf(subtreeOf(entry)) : measure(entry.path, room);
    if (!wasCopied && !fits(amount, room)) return false;
    const sign = wasCopied ? 1 : -1;
    room.entries += sign * amount.entries;
    room.bytes += sign * amount.bytes;
    return !wasCopied;
  }

  /** Whether this is or holds a file that git tracks, or another folder of the workspace. */
  #isNeeded(path: string, parent: Entry): boolean {
    if (this.#roots.some((root) => contains(path, root))) return true;
    const { checkout } = this.#rulesIn(parent);
    if (checkout === undefined) return false;
    const tracked = this.#tracked.get(checkout) ?? new TrackedPaths(checkout);
    this.#tracked.set(checkout, tracked);
    return tracked.covers(relative(checkout, path));
  }

  #rulesIn(folder: Entry): IgnoreRules {
    const { parent, path } = folder;
    let rules = this.#rules.get(folder);
    if (rules) return rules;
    rules =
      parent && !this.#roots.includes(path) ? this.#rulesIn(parent).inside(path) : IgnoreRules.forRoot(path);
    this.#rules.set(folder, rules);
    return rules;
  }
}

/** Whether this has a copy only because it may be more than build output. So has all that it holds, except caches. */
export function isCopiedOutput({ mayBeOutput, isKept }: Entry): boolean {
  return mayBeOutput && isKept;
}

/** If builds have outgrown the limit, returns the outermost copied output, largest first, to be classified again. */
export function excessOutput(entries: readonly Entry[]): Entry[] {
  if (!isOverdrawn(roomForOutput(entries))) return [];
  const share = (top: Entry) => {
    const amount = amountOf(subtreeOf(top));
    return Math.max(amount.entries / MAX_OUTPUT.entries, amount.bytes / MAX_OUTPUT.bytes);
  };
  return outermost(entries.filter((entry) => isCopiedOutput(entry) && !entry.isRemoved))
    .map((top) => ({ top, share: share(top) }))
    .sort((a, b) => b.share - a.share)
    .map(({ top }) => top);
}

function roomForOutput(entries: readonly Entry[]): Amount {
  const used = amountOf(entries);
  return { entries: MAX_OUTPUT.entries - used.entries, bytes: MAX_OUTPUT.bytes - used.bytes };
}

/** Adds up the copied output among these entries. */
function amountOf(entries: readonly Entry[]): Amount {
  const amount = { entries: 0, bytes: 0 };
  for (const entry of entries)
    if (isCopiedOutput(entry) && !entry.isRemoved) {
      amount.entries++;
      amount.bytes += entry.size;
    }
  return amount;
}

function isOverdrawn(room: Amount): boolean {
  return !fits({ entries: 0, bytes: 0 }, room);
}

function fits(amount: Amount, limit: Amount): boolean {
  return amount.entries <= limit.entries && amount.bytes <= limit.bytes;
}

/** Adds up what there is to copy at a path on the disk, and stops once that is past the limit. */
function measure(top: string, limit: Amount): Amount {
  const paths = [top];
  const amount = { entries: 0, bytes: 0 };
  try {
    for (const path of paths) {
      const stats = lstatIfPresent(path);
      if (stats && stats.size <= MAX_COPIED_FILE_BYTES) amount.bytes += stats.size;
      if (stats?.isDirectory()) for (const name of readdirSync(path)) paths.push(join(path, name));
      amount.entries = paths.length;
      if (!fits(amount, limit)) break;
    }
  } catch {
    amount.entries = Infinity;
  }
  return amount;
}
