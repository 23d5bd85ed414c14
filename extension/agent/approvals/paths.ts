import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import { contains, type ResolvedPath, resolveLinks, rootsOf } from "../../workspace/paths.ts";

/** The reasons for which a path needs approval, in words for the user. */
export const CONCERNS = {
  outside: "It is outside the workspace.",
  own: "It is DS4 Code's own data.",
  secret: "Such files usually hold secrets.",
  excluded: "Your settings exclude it.",
  control: "Such files decide what runs on your machine, or instruct the agent.",
};
export type Concern = keyof typeof CONCERNS;
export type Access = "read" | "edit";

const SECRETS = [
  "{.env,.env.*,*.env,.envrc,.dev.vars}",
  "*.{pem,key,p8,p12,pfx,ppk,jks,keystore,kdbx,tfvars,tfstate,tfstate.backup}",
  "id_{rsa,dsa,ecdsa,ed25519}*",
  "{.ssh,.aws,.azure,.gnupg,.kube,.secrets,.docker/config.json,.config/gh,.config/gcloud}",
  "{.netrc,.npmrc,.pypirc,.pgpass,.htpasswd,.git-credentials,.git/config,.*_history}",
  "{credentials,secret,secrets,client_secret*,service-account*}.{json,yml,yaml,toml,ini,txt}",
];
const TEMPLATES = ["*.{example,sample,template,dist,pub}"];

/** Files that decide what runs on the machine. If one of these is a link, its target is protected too. */
const CONTROL_PATHS = [
  ...[".git", ".git/hooks", ".githooks", ".husky", ".github/workflows", ".github/actions", ".circleci"],
  ...[".vscode", ".vscode/settings.json", ".vscode/tasks.json", ".vscode/launch.json", ".devcontainer"],
  ...["AGENTS.md", "package.json", "Makefile"],
];
const CONTROLS = [
  ...CONTROL_PATHS,
  "{CLAUDE.md,.claude,.cursor,.mcp.json,*.code-workspace,.devcontainer.json,User/settings.json,Machine/settings.json}",
  "{.gitattributes,.gitmodules,.gitconfig,.pre-commit-config.yaml,lefthook*,.lefthook*,.gitlab-ci.yml,Jenkinsfile}",
  "{node_modules,.yarnrc*,.pnpmfile.cjs,deno.json*,composer.json,pyproject.toml,setup.py,tox.ini,.cargo}",
  "{GNUmakefile,justfile,Taskfile.y*ml,mise.toml,.mise.toml}",
  "{.profile,.bashrc,.bash_profile,.zshrc,.zshenv,.zprofile}",
];

const isSecret = matcher(SECRETS.map(anywhere));
const isTemplate = matcher(TEMPLATES.map(anywhere), { withContents: false });
const isNamedControl = matcher(CONTROLS.map(anywhere));
/** With such a file git takes any folder for a repository, and obeys the `config` beside it. */
const isGitHead = matcher(["**/HEAD"], { withContents: false });
const isControl = (name: string) => isNamedControl(name) || isGitHead(name);

/** Says what is sensitive about a path, by the name that was written and by the place that it leads to. */
export class PathRules {
  readonly #roots: readonly string[];
  readonly #home: string;
  readonly #isExcluded: (name: string) => boolean;

  constructor(folders: readonly string[], home: string, excluded: readonly string[]) {
    this.#roots = rootsOf(folders).map(({ path }) => path);
    this.#home = resolveLinks(home);
    this.#isExcluded = matcher(excluded.filter(Boolean).map(fromRoot));
  }

  concerns({ path, written }: Pick<ResolvedPath, "path" | "written">, access: Access): Concern[] {
    const names = [...new Set([path, written])].flatMap((each) => this.#namesOf(each));
    const found: Record<Concern, boolean> = {
      outside: !this.#roots.some((root) => contains(root, path)),
      own: contains(this.#home, path),
      secret: names.some((name) => isSecret(name) && !isTemplate(name)),
      excluded: names.some(this.#isExcluded),
      control: access === "edit" && (names.some(isControl) || this.#isLinkedControl(path)),
    };
    return (Object.keys(found) as Concern[]).filter((concern) => found[concern]);
  }

  /** The path relative to each root that holds it. Names above a root, such as `.secrets`, do not count. */
  #namesOf(path: string): string[] {
    const inside = this.#roots.filter((root) => contains(root, path)).map((root) => relative(root, path));
    return inside.length > 0 ? inside : [relative("/", path)];
  }

  #isLinkedControl(path: string): boolean {
    const controls = this.#roots.flatMap((root) => CONTROL_PATHS.map((name) => join(root, name)));
    return controls.some((control) => existsSync(control) && contains(resolveLinks(control), path));
  }
}

function anywhere(glob: string): string {
  return `**/${glob}`;
}

/** As in a .gitignore: a glob with a slash before its end starts at the root. */
function fromRoot(glob: string): string {
  const bare = glob.replace(/\/$/, "");
  return bare.includes("/") ? bare.replace(/^\.?\//, "") : anywhere(bare);
}

function matcher(globs: readonly string[], { withContents = true } = {}): (name: string) => boolean {
  let matches: ((name: string) => boolean) | undefined;
  const all = withContents ? globs.flatMap((glob) => [glob, `${glob}/**`]) : [...globs];
  return (name) => {
    matches ??= picomatch(all, { dot: true, nocase: true, nonegate: true });
    // Names are normalized, since macOS takes several spellings for one, and a glob's `*` stops at a line break.
    return matches(name.normalize("NFKC").replace(/[\p{C}\p{Zl}\p{Zp}]/gu, ""));
  };
}
