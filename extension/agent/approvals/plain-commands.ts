// Splits a command line into its commands and their words, with a real bash parser. It accepts only a small subset
// of bash, in which the words that run are exactly those that the user reads.
import type { Command, Redirection, Statement, Word, WordPart } from "unbash";

export type Words = readonly string[];

const LONGEST_LINE = 10_000;
/** Unquoted, these stand for themselves. A tilde does so only within a word, as in `HEAD~1`. */
const PLAIN_UNQUOTED = /^([\p{L}\p{N}_@%+=:,./^-]|(?<=[\p{L}\p{N}^])~)+$/u;
const INVISIBLE = /[^\P{C}\n\t]|[\p{Zl}\p{Zp}]/u;
const QUIET_REDIRECTIONS = ["2>&1", "2>/dev/null"];

/**
 * The words of each command in a line, exactly as bash would pass them. Undefined if the line does more than
 * join commands with `&&`, `||`, `;` and `|`: if it expands, assigns, redirects, branches or has an error.
 */
export async function plainCommands(line: string): Promise<Words[] | undefined> {
  if (line.length > LONGEST_LINE || INVISIBLE.test(line)) return undefined;
  const { parse } = await import("unbash");
  const script = parse(line);
  if (script.errors?.length) return undefined;
  const commands = allOrNothing(script.commands.flatMap(commandsIn));
  if (!commands?.length || !areOnlyJoined(commands, line)) return undefined;
  return allOrNothing(commands.map((command) => wordsOf(command, line)));
}

function commandsIn(node: Statement | Statement["command"]): (Command | undefined)[] {
  switch (node.type) {
    case "Statement":
      return node.background ? [undefined] : commandsIn(node.command);
    case "AndOr":
    case "Pipeline":
      return node.commands.flatMap(commandsIn);
    case "Command":
      return [node];
    default:
      return [undefined];
  }
}

/** The parser skips what it does not understand. So with each word replaced by `w`, only operators may be left. */
function areOnlyJoined(commands: readonly Command[], line: string): boolean {
  let rest = line;
  const parts = commands.flatMap(({ name, suffix }) => [...(name ? [name] : []), ...suffix]);
  for (const { pos, end } of parts.toReversed()) rest = `${rest.slice(0, pos)}w${rest.slice(end)}`;
  const joined = /^\nw( w)*( ?((&&|\|\||[|;\n])\s*)w( w)*)* ?;?$/;
  return joined.test(`\n${rest.replace(/[ \t]+/g, " ").replace(/^[ \n]+|[ \n]+$/g, "")}`);
}

function wordsOf({ name, prefix, suffix }: Command, line: string): Words | undefined {
  if (!name || prefix.length > 0) return undefined;
  const isQuiet = ({ pos, end }: Pick<Redirection, "pos" | "end">) =>
    QUIET_REDIRECTIONS.includes(line.slice(pos, end));
  const parts = [name, ...suffix].filter((part) => part.type !== "Redirect" || !isQuiet(part));
  return allOrNothing(parts.map((part) => (part.type === "Word" && isPlain(part) ? part.value : undefined)));
}

function isPlain({ text, parts }: Word): boolean {
  return parts ? parts.every(isPlainPart) : PLAIN_UNQUOTED.test(text);
}

function isPlainPart({ type, text }: WordPart): boolean {
  if (type === "SingleQuoted") return /^'[^']*'$/.test(text);
  if (type === "DoubleQuoted") return /^"[^"$`\\]*"$/.test(text);
  return type === "Literal" && PLAIN_UNQUOTED.test(text);
}

function allOrNothing<Item>(items: readonly (Item | undefined)[]): Item[] | undefined {
  const present = items.filter((item) => item !== undefined);
  return present.length === items.length ? present : undefined;
}
