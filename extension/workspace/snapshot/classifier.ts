// Decides which files are copied, which are build output, and which have to be read-only for commands.
import { closeSync, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { join, relative } from "node:path";
import { MIB } from "../../base/bytes.ts";
import { TrackedPaths } from "../git-files.ts";
import { contains } from "../paths.ts";
import { childPath, type Entry, lstatIfPresent } from "./entry.ts";
import { IgnoreRules } from "./ignore-rules.ts";

const namesIn = (text: string) => new Set(text.split(/\s+/));

/** These folders are caches even if nothing ignores them. */
const CACHES = namesIn("node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox");
/** These folders are build output if they are ignored. */
const OUTPUT_FOLDERS =
  namesIn(`dist build _build .build out bin obj target coverage htmlcov .nyc_output .cache
  .next .nuxt .output .svelte-kit .astro .angular .docusaurus .turbo .vite .parcel-cache .gradle .dart_tool .eggs
  .hypothesis .zig-cache zig-out .stack-work dist-newstyle DerivedData CMakeFiles .deps .libs _site
  storybook-static test-results playwright-report`);
const OUTPUT_FOLDER_PATTERN = /^(cmake-build|build|dist)-|\.(egg-info|dSYM)$/;
/** These files are build output if they are ignored. */
const OUTPUT_FILE_PATTERN =
  /\.(o|a|so(\.\d+)*|d|lo|la|dylib|dll|exe|gch|pch|gcda|gcno|py[co]|class|log|tsbuildinfo|[cm]?js\.map)$|^\.(coverage|eslintcache|DS_Store)$/;
/** The first bytes of ELF and Mach-O programs. */
const PROGRAM_SIGNATURES = namesIn("7f454c46 cffaedfe cefaedfe cafebabe");
const OTHER_VERSION_CONTROL = namesIn(".hg .svn .jj");
const [CACHE_TAG, VIRTUAL_ENVIRONMENT_TAG] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/** A change to an entry with one of these names may change the roles of others. */
export const RULE_NAMES: ReadonlySet<string> = new Set([
  ".gitignore",
  ".git",
  CACHE_TAG,
  VIRTUAL_ENVIRONMENT_TAG,
]);

const SMALL_FOLDER = { entries: 5000, bytes: 200 * MIB };

export type Classification = Pick<Entry, "role" | "isIgnored" | "isOutput" | "isKept">;

/** It caches the rules that it reads, so each pass over the workspace makes a new one. */
export class Classifier {
  readonly #roots: readonly string[];
  readonly #home: string;
  readonly #rules = new Map<Entry, IgnoreRules>();
  readonly #tracked = new Map<string, TrackedPaths>();

  constructor(roots: readonly string[], home: string) {
    this.#roots = roots;
    this.#home = home;
  }

  /** With `keepsIfSmall`, an ignored entry is copied all the same, unless it is a large folder. */
  classify(entry: Entry, keepsIfSmall = false): Classification {
    const { parent, path, name, kind } = entry;
    const plain = { isIgnored: false, isOutput: false, isKept: entry.isKept };
    if (path === this.#home) return { ...plain, role: "uncopied" };
    if (!parent || this.#roots.includes(path)) return { ...plain, role: "copied" };
    if (name === ".git") return { ...plain, role: "git" };
    if (kind === "other") return { ...plain, role: "output" };

    const isSealed = this.#isSealed(entry);
    const isIgnored = parent.isIgnored || isSealed || this.#rulesIn(parent).ignores(path, kind === "folder");
    const isOutput = !isSealed && this.#isOutput(entry, parent, isIgnored);
    const found = { isIgnored, isOutput, isKept: entry.isKept || parent.isKept };
    if (parent.role === "uncopied") return { ...found, role: isOutput ? "output" : "uncopied" };
    if ((!isIgnored && !isOutput) || this.#isNeeded(path, parent)) return { ...found, role: "copied" };
    if (isOutput) return { ...found, role: "output" };
    if (isSealed) return { ...found, role: "uncopied" };
    // A link cannot be made read-only, and its copy costs nothing.
    found.isKept ||= kind === "link" || (keepsIfSmall && (kind === "file" || isSmallFolder(path)));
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

  #isOutput(entry: Entry, parent: Entry, isIgnored: boolean): boolean {
    const { kind, name } = entry;
    if (parent.isOutput) return true;
    if (kind === "folder" && (CACHES.has(name) || existsSync(childPath(entry, CACHE_TAG)))) return true;
    if (!isIgnored) return false;
    // A rule such as `build/*` ignores all that is in a folder, but not the folder.
    if (isOutputFolderName(parent.name) && this.#rulesIn(parent).ignores(childPath(parent, "any"), false))
      return parent.parent !== undefined;
    if (kind === "folder") return isOutputFolderName(name);
    return parent.role === "copied" && (OUTPUT_FILE_PATTERN.test(name) || isProgram(entry));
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

function isOutputFolderName(name: string): boolean {
  return OUTPUT_FOLDERS.has(name) || OUTPUT_FOLDER_PATTERN.test(name);
}

function isProgram({ path, kind, mode }: Entry): boolean {
  if (kind !== "file" || (mode & 0o111) === 0) return false;
  const start = Buffer.alloc(4);
  try {
    const descriptor = openSync(path, "r");
    try {
      readSync(descriptor, start);
    } finally {
      closeSync(descriptor);
    }
  } catch {
    return false;
  }
  return PROGRAM_SIGNATURES.has(start.toString("hex"));
}

function isSmallFolder(folder: string): boolean {
  const paths = [folder];
  let bytes = 0;
  try {
    for (const path of paths) {
      const stats = lstatIfPresent(path);
      bytes += stats?.size ?? 0;
      if (stats?.isDirectory()) for (const name of readdirSync(path)) paths.push(join(path, name));
      if (paths.length > SMALL_FOLDER.entries || bytes > SMALL_FOLDER.bytes) return false;
    }
  } catch {
    return false;
  }
  return true;
}
