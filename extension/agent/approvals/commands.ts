import { isAbsolute, resolve } from "node:path";
import { resolveLinks } from "../../workspace/paths.ts";
import type { PathRules } from "./paths.ts";
import { CONCERNS } from "./paths.ts";
import type { Grant, ApprovalRequest } from "./permissions.ts";
import type { Words } from "./plain-commands.ts";
import { plainCommands } from "./plain-commands.ts";

/** Commands that only show things, and those that run the project's code. "Always" covers any arguments. */
const VIEWER = /^(git (status|diff|log|show|blame|rev-parse|ls-files)|ls|cat|head|tail|wc|pwd|echo)(?= |$)/;
const RUNNER =
  /^((npm|pnpm|yarn|bun) (test|run \w[\w:.-]*)|npx (tsc|eslint|jest|mocha|vitest)|node --test|pytest|python3? -m (pytest|unittest)|(cargo|go|dotnet|swift) (test|build|check|clippy|vet)|make \w[\w-]*)(?= |$)/;

/** With these, a program that a rule allows writes, runs or reads what the rule did not mean. They may be abbreviated. */
const ESCAPES = [
  "--output",
  "--exec",
  "--ext-diff",
  "--upload-pack",
  "--receive-pack",
  "--open-files-in-pager",
  "--no-index",
  "--config-env",
  "--pre",
  "--to-command",
  "--compress-program",
  "--script-shell",
  "--node-options",
  "--toolexec",
  "--eval",
  "--import",
  "--require",
];
const SHORT_ESCAPES = /^-(exec|execdir|toolexec|ok|okdir|delete|fls|fprint.*|O.*)$/;
const SHORTEST_ABBREVIATION = 4;
/** After these, the paths and programs of a later command are no longer the ones that were checked. */
const SHIFTERS =
  /^(cd|pushd|popd|export|declare|typeset|unset|set|read|printf|let|hash|alias|source|\.|eval|builtin|command)$/;
/** Builtins such as `printf -v` and `test -v` run what is in a subscript, even a quoted one. */
const SUBSCRIPT = /\w\[.*[$`]/s;

const RUNS_AGENTS_CODE =
  "Test and build commands run the project's code, including code that the agent wrote.";
const NOT_PLAIN = "No rule can cover a redirection, substitution, variable or wildcard.";

export interface CommandSetting {
  readonly cwd: string;
  readonly grants: readonly Grant[];
  readonly paths: PathRules;
}

/** Why a command line has to be asked about. Nothing if the grants cover all that it does. */
export async function objectToCommand(
  line: string,
  setting: CommandSetting,
): Promise<ApprovalRequest | undefined> {
  if (setting.grants.some((grant) => grant.kind === "exact" && grant.command === line)) return undefined;
  const question = { title: "Run this command?", subject: line };
  const commands = await plainCommands(line);
  if (!commands) return { ...question, notes: [NOT_PLAIN] };

  const rules = await rulesOf(setting.grants);
  const isShifted = commands.slice(0, -1).some(([program = ""]) => SHIFTERS.test(program));
  const covers = (rule: Words, words: Words) =>
    !isShifted &&
    rule.every((word, index) => word === words[index]) &&
    doubtsAbout(words, rule.length, setting).length === 0;
  const uncovered = commands.filter((words) => !rules.some((rule) => covers(rule, words)));
  if (uncovered.length === 0) return undefined;

  const families = uncovered.map(familyOf).filter((family) => family !== undefined);
  const grants: Grant[] = uncovered.every((words) => families.some((rule) => covers(rule.split(" "), words)))
    ? [...new Set(families)].map((command) => ({ kind: "prefix", command }))
    : [{ kind: "exact", command: line }];
  const doubts = uncovered.flatMap((words) => doubtsAbout(words, 1, setting));
  const onlyShows = uncovered.every((words) => VIEWER.test(words.join(" ")));
  return { ...question, notes: [...new Set(doubts), ...(onlyShows ? [] : [RUNS_AGENTS_CODE])], grants };
}

/** A rule that is not one plain command allows nothing. */
async function rulesOf(grants: readonly Grant[]): Promise<Words[]> {
  const texts = grants.flatMap((grant) => (grant.kind === "prefix" ? [grant.command] : []));
  const parsed = await Promise.all(texts.map(plainCommands));
  return parsed.flatMap((commands) => (commands?.length === 1 ? commands : []));
}

function familyOf(words: Words): string | undefined {
  const text = words.join(" ");
  return (VIEWER.exec(text) ?? RUNNER.exec(text))?.[0];
}

/** What is amiss in the words after the first `granted`, which the user has not seen. */
function doubtsAbout(words: Words, granted: number, { cwd, paths }: CommandSetting): string[] {
  const access = VIEWER.test(words.join(" ")) ? "read" : "edit";
  const doubtsAboutPath = (given: string) => {
    try {
      // Not normalized: the system follows a link before it follows `..`.
      const path = resolveLinks(isAbsolute(given) ? given : `${cwd}/${given}`);
      return paths.concerns({ path, written: resolve(cwd, given) }, access).map((each) => CONCERNS[each]);
    } catch {
      return ["It is unclear which file this names."];
    }
  };
  return words.slice(granted).flatMap((word) => {
    const [doubt] = isEscape(word)
      ? ["This can reach other files or run other programs."]
      : pathsIn(word).flatMap(doubtsAboutPath);
    return doubt ? [`${word}: ${doubt}`] : [];
  });
}

function isEscape(word: string): boolean {
  const [option = ""] = word.split("=");
  // A program such as make expands `$(` itself, whatever the quotes.
  if (SHORT_ESCAPES.test(option) || SUBSCRIPT.test(word) || word.includes("$(")) return true;
  return option.length >= SHORTEST_ABBREVIATION && ESCAPES.some((escape) => escape.startsWith(option));
}

/** Any word may be a path or hold one, as `--file=x`, `HEAD:x`, `@x` and `-fx` do. */
function pathsIn(word: string): string[] {
  const flags = /^-[a-z]+/i.exec(word)?.[0].length ?? 0;
  const afterFlags = Array.from({ length: Math.max(0, flags - 1) }, (_, index) => word.slice(index + 2));
  return [...new Set([word, ...word.split(/[=:,@]/), ...afterFlags])].filter(Boolean);
}
