// Tells caches, which commands may destroy, from what is only named like build output and may be the user's data.
import { closeSync, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { childPath, type Entry } from "./entry.ts";

const namesIn = (text: string) => new Set(text.split(/\s+/));

export const CACHE_TAG = "CACHEDIR.TAG";
/** These folders are caches even if nothing ignores them. */
const CACHES = namesIn("node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox");
/** Only a tool gives a folder or a file such a name. They are caches if they are ignored. */
const TOOL_FOLDERS = namesIn(`.cache .nyc_output htmlcov .next .nuxt .svelte-kit .astro .angular .docusaurus
  .turbo .vite .parcel-cache .gradle .dart_tool .eggs .hypothesis .zig-cache .stack-work dist-newstyle
  DerivedData CMakeFiles .deps .libs`);
const TOOL_FOLDER_PATTERN = /\.(egg-info|dSYM)$/;
const TOOL_FILE_PATTERN =
  /\.(o|lo|gch|pch|gcda|gcno|py[co]|class|tsbuildinfo)$|^\.(coverage|eslintcache|DS_Store)$/;

/** Builds write to these, but people also keep scripts and results there. */
const OUTPUT_FOLDERS = namesIn(`dist build _build .build out .output bin obj target coverage zig-out _site
  storybook-static test-results playwright-report`);
const OUTPUT_FOLDER_PATTERN = /^(cmake-build|build|dist)-/;
const OUTPUT_FILE_PATTERN = /\.(d|la|log|[cm]?js\.map)$/;
const COMPILED_FILE_PATTERN = /\.(a|so(\.\d+)*|dylib|dll|exe)$/;
/** The first bytes of ELF and Mach-O programs. */
const PROGRAM_SIGNATURES = namesIn("7f454c46 cffaedfe cefaedfe cafebabe");

/** A build tool leaves one of these in the folder that it has made. */
const BUILD_TAGS = ["CMakeCache.txt", "build.ninja"];
/** By a folder's name, the project files whose tool builds into such a folder beside them. */
const PROJECT_FILES = new Map([
  ["target", /^(pom\.xml|build\.sbt|Cargo\.toml)$/],
  ["build", /^(build\.gradle(\.kts)?|pubspec\.yaml|package\.json|setup\.py)$/],
  ["dist", /^package\.json$/],
  ["coverage", /^package\.json$/],
  ["_build", /^(mix\.exs|dune-project|conf\.py)$/],
  [".build", /^Package\.swift$/],
  ["zig-out", /^build\.zig$/],
  ["bin", /\.(cs|fs|vb)proj$/],
  ["obj", /\.(cs|fs|vb)proj$/],
]);

export function isCache(entry: Entry, isIgnored: boolean): boolean {
  const { kind, name } = entry;
  if (kind !== "folder") return isIgnored && TOOL_FILE_PATTERN.test(name);
  if (CACHES.has(name) || existsSync(childPath(entry, CACHE_TAG))) return true;
  return isIgnored && (TOOL_FOLDERS.has(name) || TOOL_FOLDER_PATTERN.test(name));
}

export function looksLikeOutput(entry: Entry): boolean {
  const { kind, name } = entry;
  return kind === "folder"
    ? OUTPUT_FOLDERS.has(name) || OUTPUT_FOLDER_PATTERN.test(name)
    : OUTPUT_FILE_PATTERN.test(name) || isCompiled(entry);
}

/** Whether more than its name shows that a build made this, or a folder that it is in. */
export function isMadeByBuild(entry: Entry): boolean {
  const { kind, name, parent } = entry;
  if (!parent) return false;
  if (parent.mayBeOutput && isMadeByBuild(parent)) return true;
  if (kind !== "folder") return isCompiled(entry);
  if (BUILD_TAGS.some((tag) => existsSync(childPath(entry, tag)))) return true;
  const projectFile = PROJECT_FILES.get(name);
  try {
    return projectFile !== undefined && readdirSync(parent.path).some((each) => projectFile.test(each));
  } catch {
    return false;
  }
}

function isCompiled({ path, name, kind, mode }: Entry): boolean {
  if (COMPILED_FILE_PATTERN.test(name)) return true;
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
