// What a sandboxed command may write and read. All else on the machine it can read, but not write.
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, sep } from "node:path";
import which from "which";
import type { CommandWatch, PathMatcher } from "../command-watch.ts";
import { contains, resolveLinks } from "../paths.ts";
import { secretValuesIn } from "../secrets.ts";

/** What the permission checker allows one command. */
export interface Confinement {
  /** In plan mode, a command can write only to its temporary folder. */
  readonly isReadOnly: boolean;
  readonly hosts: readonly string[];
  /** Secret and excluded files. */
  readonly hidden: PathMatcher;
  /** Files that run by themselves or instruct the agent. A command may neither change nor create one. */
  readonly forbidden: PathMatcher;
  /** Files such as `package.json`. A command may create one, but not change one. */
  readonly manifests: PathMatcher;
}

/** All paths are absolute, with links resolved. */
export interface Policy {
  readonly writable: readonly string[];
  /** Each of these is inside a writable folder, and has the reason for the model. */
  readonly readOnly: ReadonlyMap<string, string>;
  readonly hidden: readonly string[];
  readonly hosts: readonly string[];
}

/** Each path is a mount, and bubblewrap's time grows with the square of their number. */
const MOST_PROTECTED_PATHS = 1000;
const MOST_MANIFESTS = 50;

const CREDENTIALS = [
  ...[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".terraform.d",
    ".vault-token",
    ".password-store",
  ],
  ...[".netrc", ".pgpass", ".my.cnf", ".git-credentials", ".env", ".secrets", ".gem/credentials"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token", ".huggingface"],
  ...[
    ".bash_history",
    ".zsh_history",
    ".python_history",
    ".psql_history",
    ".mysql_history",
    ".node_repl_history",
  ],
  ...[
    ".config/gh",
    ".config/glab-cli",
    ".config/gcloud",
    ".config/op",
    ".config/rclone",
    ".config/git/credentials",
  ],
  ...[".config/github-copilot", ".claude", ".claude.json", ".codex", ".gemini", ".ds4"],
  ...[
    ".config/Code",
    ".vscode-server/data",
    ".local/share/keyrings",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
  ],
  ...[
    "Library/Keychains",
    "Library/Cookies",
    "Library/Application Support/Code",
    "Library/Application Support/Google",
  ],
];
/** Tools need their settings, so these are hidden only if they hold a secret. */
const TOOL_SETTINGS = [".npmrc", ".yarnrc.yml", ".pypirc", ".m2/settings.xml", ".gradle/gradle.properties"];

/** Returns the folders in which each program keeps what it has downloaded or built. None of them is on the PATH. */
function cachesByProgram(): Record<string, string[]> {
  const { env, platform } = process;
  const inHome = (path: string) => join(homedir(), path);
  const cache = platform === "darwin" ? inHome("Library/Caches") : (env.XDG_CACHE_HOME ?? inHome(".cache"));
  const npm = env.npm_config_cache ?? inHome(".npm");
  const cargo = env.CARGO_HOME ?? inHome(".cargo");
  const goPackages = join(env.GOPATH?.split(":")[0] ?? inHome("go"), "pkg");
  return {
    npm: [join(npm, "_cacache"), join(npm, "_logs")],
    yarn: [join(cache, "yarn"), inHome(".yarn/berry/cache")],
    pnpm: [join(cache, "pnpm"), inHome(".local/share/pnpm/store")],
    pip: [env.PIP_CACHE_DIR ?? join(cache, "pip")],
    uv: [env.UV_CACHE_DIR ?? inHome(".cache/uv")],
    cargo: [join(cargo, "registry"), join(cargo, "git")],
    go: [
      env.GOCACHE ?? join(cache, "go-build"),
      env.GOMODCACHE ?? join(goPackages, "mod"),
      join(goPackages, "sumdb"),
    ],
    mvn: [inHome(".m2/repository")],
    ccache: [env.CCACHE_DIR ?? join(cache, "ccache")],
  };
}

/** A cache that is missing is created here, since the command could not write the folder above it. */
export function prepareCaches(): string[] {
  const installed = Object.entries(cachesByProgram()).filter(([program]) =>
    which.sync(program, { nothrow: true }),
  );
  return installed
    .flatMap(([, folders]) => folders.filter((folder) => folder.startsWith(sep)))
    .flatMap((folder) => {
      try {
        mkdirSync(folder, { recursive: true });
        return resolveLinks(folder);
      } catch {
        // The program cannot use such a cache outside the sandbox either.
        return [];
      }
    });
}

interface Places {
  readonly folders: readonly string[];
  /** The data folder. */
  readonly home: string;
  readonly caches: readonly string[];
}

/** Throws if the workspace has too many paths to protect. */
export function policyFor(
  confinement: Confinement,
  watch: CommandWatch,
  { folders, home, caches }: Places,
): Policy {
  const { isReadOnly, hosts } = confinement;
  const inHome = [...CREDENTIALS, ...TOOL_SETTINGS].map((name) => join(homedir(), name));
  const secrets = [...watch.find(confinement.hidden), ...inHome].filter(existsSync).filter(mustBeHidden);
  const hidden = outermost([...secrets, home].map(resolveLinks)).filter(
    // A workspace may be in a folder such as ~/.claude. It is the user's choice that the agent works there.
    (path) => !folders.some((folder) => contains(path, folder)),
  );

  const byDepth = (a: string, b: string) => a.split(sep).length - b.split(sep).length;
  const controls = [
    ...watch.find(confinement.forbidden),
    ...watch.find(confinement.manifests).toSorted(byDepth).slice(0, MOST_MANIFESTS),
  ];
  const readOnly = new Map([
    ...watch.notCopied.map((path) => [path, "undo has no copy of it"] as const),
    ...controls.map((path) => [path, "it decides what runs on the user's machine"] as const),
  ]);
  if (readOnly.size + hidden.length > MOST_PROTECTED_PATHS)
    throw new Error(`The workspace has more than ${MOST_PROTECTED_PATHS} paths to protect.`);
  return isReadOnly
    ? { writable: [], readOnly: new Map(), hidden, hosts }
    : { writable: [...folders, ...caches], readOnly, hidden, hosts };
}

function mustBeHidden(path: string): boolean {
  if (!TOOL_SETTINGS.some((name) => path.endsWith(sep + name)) || !statSync(path).isFile()) return true;
  return secretValuesIn(path, readFileSync(path, "utf8")).length > 0;
}

function outermost(paths: readonly string[]): string[] {
  const distinct = [...new Set(paths)].filter(existsSync);
  return distinct.filter((path) => !distinct.some((other) => path.startsWith(other + sep)));
}
