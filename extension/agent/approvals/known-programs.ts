// What well-known programs do, as data for `describe-command.ts`.

export interface Description {
  /** A regular expression for the program and its subcommands. The operands are the words after those. */
  readonly command: string;
  /** The row applies only if the command has one of these options, which spaces separate. */
  readonly options?: string;
  /**
   * The sentence. It may name `{all}` operands, the `{first}`, the `{rest}`, the `{last}`, those `{before}` the last, the
   * `{hosts}` among them, or the option's `{value}`. The row applies only if the command has what the sentence names.
   */
  readonly says: string;
  /** The first row that applies is the only one, unless it has this flag. */
  readonly continues?: true;
  /** Marks a row that says that nothing changes. It applies only if all options match this. */
  readonly harmlessWith?: RegExp;
}

const ANY_OPTION = /^/;
const GIT_DISPLAY_OPTION =
  /^(-[\dbnpsuwU]+|--|--(all|cached|decorate|graph|name-only|name-status|no-pager|oneline|porcelain|short|staged|stat))$/;
const NODE_INSTALL = "(npm|pnpm|yarn|bun) (install|i|add|ci)";
const PIP_INSTALL = "(pip3?|uv pip) install|uv add|poetry add";
const RUNS_PROJECT_CODE =
  "Test and build commands run the project's code, including code that the agent wrote.";

export const DOWNLOADERS = "curl|wget";
export const SHELLS = "sh|bash|zsh|dash|ksh";
export const INTERPRETERS = `${SHELLS}|source|\\.|python[\\d.]*|node|ruby|perl|php`;

// prettier-ignore
export const DESCRIPTIONS: readonly Description[] = [
  { command: "rm", options: "-r -R --recursive", says: "Deletes {all} and everything in {it}." },
  { command: "rm|unlink|shred", says: "Deletes {all}." },
  { command: "rmdir", says: "Deletes {all}, if empty." },
  { command: "find", options: "-delete", says: "Deletes the files that it finds." },
  { command: "mv", options: "-t --target-directory", says: "Moves {all} to {value}, replacing files of the same name." },
  { command: "mv|git mv", says: "Moves {before} to {last}, replacing files of the same name." },
  { command: "cp", options: "-t --target-directory", says: "Copies {all} to {value}, replacing files of the same name." },
  { command: "rsync", options: "--delete", says: "Deletes files in {last} that the source does not have.", continues: true },
  { command: "cp|scp|rsync", says: "Copies {before} to {last}, replacing files of the same name." },
  { command: "mkdir", says: "Creates {all}." },
  { command: "touch", says: "Creates {all}, or updates the time of change." },
  { command: "tee", options: "-a --append", says: "Appends to {all}." },
  { command: "tee|truncate", says: "Overwrites {all}." },
  { command: "sed|perl", options: "-i --in-place", says: "Edits files in place.", continues: true },
  { command: "chmod", says: "Changes the permissions of {rest}." },
  { command: "chown|chgrp", says: "Changes who owns {rest}." },
  { command: "kill|pkill|killall", says: "Sends a signal to {all}, which usually ends a process." },
  { command: "cd|pushd", says: "Goes to the folder {first}." },

  { command: "git (push|clean)", options: "-n --dry-run", says: "Runs git, as a dry run." },
  { command: "git push", options: "-d --delete", says: "Deletes {rest} from {first}." },
  { command: "git push", options: "-f --force --force-with-lease --mirror", says: "Can overwrite commits on the remote.", continues: true },
  { command: "git push(?= .* [+:])", says: "Can overwrite or delete branches on the remote.", continues: true },
  { command: "git push", says: "Sends your commits to {first}." },
  { command: "git push", says: "Sends your commits to the remote." },
  { command: "git reset", options: "--hard", says: "Discards uncommitted changes." },
  { command: "git reset", says: "Unstages changes, or moves the branch to another commit." },
  { command: "git (checkout|switch)", options: "-f --force --discard-changes", says: "Discards uncommitted changes." },
  { command: "git (checkout|switch)", options: "-b -c", says: "Creates a branch, and switches to it." },
  { command: "git checkout", options: "--", says: "Discards uncommitted changes." },
  { command: "git checkout(?= \\.$)", says: "Discards uncommitted changes." },
  { command: "git checkout", says: "Switches to {first} if that is a branch or commit. Discards uncommitted changes to any file that it names." },
  { command: "git switch", says: "Switches to {first}." },
  { command: "git restore", options: "-W --worktree", says: "Discards uncommitted changes to {all}." },
  { command: "git restore", options: "-S --staged", says: "Unstages {all}." },
  { command: "git restore", says: "Discards uncommitted changes to {all}." },
  { command: "git clean", options: "-x -X", says: "Deletes files that git does not track, ignored ones included." },
  { command: "git clean", says: "Deletes files that git does not track." },
  { command: "git rm", options: "--cached", says: "Stops tracking {all}." },
  { command: "git rm", says: "Deletes {all}." },
  { command: "git stash (drop|clear)", says: "Deletes stashed changes." },
  { command: "git stash (pop|apply)", says: "Applies stashed changes to your files." },
  { command: "git stash( push| save|$)", says: "Moves uncommitted changes out of your files, into the stash." },
  { command: "git branch", options: "-d -D --delete", says: "Deletes the branch {all}." },
  { command: "git add", says: "Stages changes for a commit." },
  { command: "git commit", options: "--amend", says: "Replaces the last commit, and runs the repository's hooks." },
  { command: "git commit", says: "Makes a commit, and runs the repository's hooks." },
  { command: "git rebase", says: "Rewrites the branch's commits, and changes your files to match." },
  { command: "git (merge|cherry-pick|revert)", says: "Changes the branch and your files." },
  { command: "git pull", says: "Downloads commits, and applies them to the branch and your files." },
  { command: "git fetch", says: "Downloads commits." },
  { command: "git clone", says: "Downloads the repository {first}." },
  { command: "git (status|diff|log|show|blame)", says: "Shows the repository's changes or history.", harmlessWith: GIT_DISPLAY_OPTION },

  { command: NODE_INSTALL, options: "-g --global", says: "Installs outside the project.", continues: true },
  { command: NODE_INSTALL, options: "--ignore-scripts", says: "Installs packages." },
  { command: PIP_INSTALL, options: "-r --requirement", says: "Installs the packages in {value}, and runs their install scripts.", continues: true },
  { command: PIP_INSTALL, options: "-e --editable", says: "Installs {value}, and runs its install scripts.", continues: true },
  { command: `${NODE_INSTALL}|${PIP_INSTALL}|(cargo|gem|brew|apt|apt-get|dnf) install`, says: "Installs {all}, and runs {its} install scripts." },
  { command: `${NODE_INSTALL}|yarn$|uv sync|(poetry|bundle) install`, says: "Installs the project's dependencies, and runs their install scripts." },
  { command: "(npm|pnpm|yarn|bun|pip3?|brew|apt|apt-get) (uninstall|remove)", says: "Uninstalls {all}." },
  { command: "(npm|pnpm|yarn|cargo|poetry|uv) publish|twine upload", says: "Publishes the package to a registry." },
  { command: "(npm|pnpm|yarn|bun) (test|run|start|build)|npx (tsc|eslint|jest|mocha|vitest)|tsc|jest|mocha|vitest", says: RUNS_PROJECT_CODE },
  { command: "((uv|poetry) run )?pytest|unittest|tox|(cargo|go|dotnet|swift) (test|build|run|check|clippy|vet)|make|cmake|ctest|mvn|gradle", says: RUNS_PROJECT_CODE },
  { command: "node", options: "--test", says: RUNS_PROJECT_CODE },
  { command: "npx|bunx|uvx|(pnpm|yarn) dlx", says: "Runs {first}, and downloads it first if need be." },

  { command: "curl", options: "-o --output", says: "Overwrites {value}.", continues: true },
  { command: "wget", options: "-O --output-document", says: "Overwrites {value}.", continues: true },
  { command: "curl", options: "-d -F -T --data --data-binary --data-raw --data-urlencode --form --json --upload-file", says: "Sends data to {hosts}." },
  { command: "wget", options: "--post-data --post-file --body-data --body-file", says: "Sends data to {hosts}." },
  { command: "curl", options: "-X --request", says: "Sends a {value} request to {hosts}." },
  { command: DOWNLOADERS, says: "Sends a request to {hosts}." },
  { command: "ssh", says: "Connects to {first}, where it can run commands." },

  { command: "python[\\d.]*", options: "-c", says: "Runs the code that is written in the command." },
  { command: "node|ruby|perl", options: "-e --eval", says: "Runs the code that is written in the command." },
  { command: INTERPRETERS, says: "Runs the script {first}." },

  { command: "ls", says: "Lists files.", harmlessWith: ANY_OPTION },
  { command: "cat|head|tail|wc", says: "Reads {all}.", harmlessWith: ANY_OPTION },
  { command: "grep", says: "Searches text.", harmlessWith: ANY_OPTION },
  { command: "echo|pwd|cat|head|tail|wc", says: "Prints text.", harmlessWith: ANY_OPTION },
];

/** The options of each program that take a value, which must not be mistaken for an operand. */
export const VALUE_OPTIONS: Readonly<Record<string, string>> = {
  "cp|mv": "-t -S --target-directory --suffix",
  "head|tail": "-n -c --lines --bytes",
  mkdir: "-m --mode",
  touch: "-d -r -t",
  truncate: "-s -r --size",
  shred: "-n -s",
  "kill|pkill|killall": "-s -u --signal",
  "ssh|scp": "-i -o -p -P -F -J -l -L -R -D",
  rsync: "-e --exclude --include --filter",
  git: "-C -c -m -o --git-dir --work-tree --source --depth --branch --push-option",
  "npm|pnpm|yarn|bun|npx": "-C -w -p --prefix --workspace --filter --cwd --registry --tag --package --omit",
  "pip3?|uv":
    "-r -e -c -i -t --requirement --editable --constraint --index-url --extra-index-url --target --python",
  "cargo|gem": "-v --version --git --path --features",
  curl: "-o -d -F -T -X -H -u -A -b -c -e -m -w -x --output --data --data-binary --data-raw --data-urlencode --form --json --upload-file --request --header --user --proxy --referer",
  wget: "-O -o -P --output-document --post-data --post-file --body-data --body-file --header",
  "python[\\d.]*": "-c -W -X",
  "node|ruby|perl": "-e -r --eval --import --require",
  [SHELLS]: "-o -O",
  "sudo|doas": "-u -g -C -D -h -p -R -T -U --user --group --chdir",
  env: "-u -C --unset --chdir",
  timeout: "-k -s --kill-after --signal",
  xargs: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
  nice: "-n --adjustment",
  stdbuf: "-i -o -e",
  exec: "-a",
};

/** A program that runs another command, which its later words spell. */
export interface Wrapper {
  readonly program: string;
  /** The command follows one of these options, up to `;` or `+`. By default it begins at the first operand. */
  readonly after?: string;
  /** How many operands come before the command. */
  readonly skips?: number;
  /** Stands for the operands that the wrapper adds to the command. */
  readonly adds?: string;
  readonly says?: string;
}

export const WRAPPERS: readonly Wrapper[] = [
  { program: "sudo|doas", says: "Uses the rights of an administrator or another user." },
  { program: "env|nice|nohup|setsid|stdbuf|time|exec|builtin" },
  { program: "timeout", skips: 1 },
  { program: "xargs", adds: "each path that it is given" },
  { program: "find", after: "-exec -execdir -ok -okdir", adds: "each path that it finds" },
  { program: "python[\\d.]*(?= -m (pip|pytest|unittest)\\b)", after: "-m" },
];

/** What a redirection does to its target. */
export const REDIRECTIONS: Readonly<Record<string, string>> = {
  ">": "Overwrites",
  ">|": "Overwrites",
  ">&": "Overwrites",
  "&>": "Overwrites",
  ">>": "Appends to",
  "&>>": "Appends to",
  "<>": "Can write to",
  "<": "Reads",
};
