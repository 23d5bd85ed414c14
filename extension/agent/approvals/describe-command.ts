// Says in plain sentences what a command line does, for the question that asks whether it may run. The sentences only
// inform the user. Nothing is allowed or refused because of them.
import type { Command, ParsedScript, Redirect, SyntaxNode } from "unbash";
import {
  type Description,
  DESCRIPTIONS,
  DOWNLOADERS,
  INTERPRETERS,
  REDIRECTIONS,
  SHELLS,
  VALUE_OPTIONS,
  WRAPPERS,
} from "./known-programs.ts";
import type { Words } from "./plain-commands.ts";

const MOST_SENTENCES = 8;
const MOST_NAMES = 5;
const LONGEST_NAME = 120;
const UNREADABLE = "This line could not be parsed, so what it does is unknown.";
const DOES_MORE = "It does more than is listed here, so read the whole line.";
/** A program in any other folder is not the well-known one, whatever its name. */
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/s?bin\/(?=[^/]+$)/;
/** These targets of a redirection, or values of an option, are not files. */
const STREAM = /^(-|\/dev\/(null|stdout|stderr|stdin|tty))$/;

type Parse = (line: string) => ParsedScript;

interface Sentence {
  readonly text: string;
  /** For a sentence that says that nothing changes: what to say in its place if that is in doubt. */
  readonly ifInDoubt?: string;
}

/** One run of a program, with its arguments sorted. */
interface Invocation {
  readonly program: string;
  readonly args: Words;
  /** Each option and its value, if it takes one. `-rf` is listed as itself, and as `-r` and `-f`. */
  readonly options: ReadonlyMap<string, string>;
  readonly operands: Words;
  /** Where in `args` the first operand is. */
  readonly firstOperandIndex: number;
  /** Stands for the operands that a wrapper such as `xargs` adds. */
  readonly added: string | undefined;
}

export async function describeCommand(line: string): Promise<string[]> {
  const { parse } = await import("unbash");
  let sentences: Sentence[];
  try {
    sentences = describeLine(line, parse);
  } catch {
    return [UNREADABLE]; // The line is nested too deeply for the stack.
  }
  const distinct = (some: Sentence[]) => [...new Set(some.map(({ text }) => text))];
  const all = distinct(sentences);
  if (all.length <= MOST_SENTENCES) return all;
  const weighty = distinct(sentences.filter(({ ifInDoubt }) => !ifInDoubt));
  return [...(weighty.length > 0 ? weighty : all).slice(0, MOST_SENTENCES - 1), DOES_MORE];
}

function describeLine(line: string, parse: Parse): Sentence[] {
  // Some fields of the tree are computed on demand, and only its JSON form lists them all.
  const nodes = nodesIn(JSON.parse(JSON.stringify(parse(line))));
  const pipedFrom = new Map<SyntaxNode, readonly SyntaxNode[]>();
  const sentences = nodes.flatMap((node): Sentence[] => {
    if (node.type === "Pipeline")
      node.commands.forEach((stage, index) => pipedFrom.set(stage, node.commands.slice(0, index)));
    if (node.type === "Script" && node.errors?.length) return [{ text: UNREADABLE }];
    if (node.type === "Redirect") return describeRedirect(node);
    if (node.type !== "Command") return [];
    return invocationsOf(wordsOf(node)).flatMap((invocation) => {
      const hosts = downloadsRunBy(invocation, node, pipedFrom.get(node) ?? []);
      if (hosts.length > 0) return [{ text: `Runs a script that it downloads from ${listOf(hosts)}.` }];
      const script = inlineScriptOf(invocation);
      return script ? describeLine(script, parse) : describeInvocation(invocation);
    });
  });
  // A variable such as PATH, a function or an alias can make any name run something else.
  const isInDoubt = nodes.some(
    (node) =>
      ["Assignment", "Function", "For"].includes(node.type) ||
      (node.type === "Word" && /^(\w+=|(alias|hash|read|printf|eval|source)$)/.test(node.value)),
  );
  return isInDoubt ? sentences.map(({ text, ifInDoubt }) => ({ text: ifInDoubt ?? text })) : sentences;
}

/** Lists the nodes of a syntax tree, each before its children. */
function nodesIn(tree: unknown): SyntaxNode[] {
  if (typeof tree !== "object" || !tree) return [];
  return [...("type" in tree ? [tree as SyntaxNode] : []), ...Object.values(tree).flatMap(nodesIn)];
}

function wordsOf({ name, suffix }: Command): Words {
  const args = suffix.flatMap((part) =>
    part.type === "Word" ? part.value : part.type === "Assignment" ? part.text : [],
  );
  return name ? [name.value, ...args] : [];
}

/** Returns the run of the first word, and then those of the commands that it runs if it is a wrapper. */
function invocationsOf([name, ...args]: Words, added?: string): Invocation[] {
  if (name === undefined) return [];
  const program = name.replace(SYSTEM_FOLDER, "");
  const invocation = { program, args, added, ...sortArguments(program, args) };
  const wrapper = wrapperOf(invocation);
  if (!wrapper) return [invocation];
  const { after, skips = 0, adds = added } = wrapper;
  const starts = after
    ? args.flatMap((word, index) => (after.split(" ").includes(word) ? index + 1 : []))
    : [invocation.firstOperandIndex + skips];
  const wrapped = starts.flatMap((start) => {
    const words = args.slice(start);
    const end = after ? words.findIndex((word) => word === ";" || word === "+") : -1;
    const first = words.findIndex((word) => !/^\w+=/.test(word));
    const command = first < 0 ? [] : words.slice(first, end < 0 ? undefined : end);
    return invocationsOf(adds ? command.filter((word) => word !== "{}") : command, adds);
  });
  const onlyWraps =
    wrapped.length > 0 && !wrapper.says && !DESCRIPTIONS.some((row) => row.command === program);
  return onlyWraps ? wrapped : [invocation, ...wrapped];
}

function wrapperOf({ program, args }: Invocation) {
  return WRAPPERS.find((each) => matchStart(each.program, [program, ...args]) === program);
}

/** Tells options from operands, as getopt does. */
function sortArguments(program: string, args: Words) {
  const valueOptions = Object.entries(VALUE_OPTIONS).find(([programs]) => isOneOf(programs, program))?.[1];
  const takesValue = (option: string) => valueOptions?.split(" ").includes(option) ?? false;
  const options = new Map<string, string>();
  const operands: string[] = [];
  let firstOperandIndex = args.length;
  for (let index = 0; index < args.length; index++) {
    const word = args[index] ?? "";
    if (!/^-./.test(word) || options.has("--")) {
      firstOperandIndex = Math.min(firstOperandIndex, index);
      operands.push(word);
    } else if (word.startsWith("--")) {
      const [name = "", ...value] = word.split("=");
      options.set(name, value.length === 0 && takesValue(name) ? (args[++index] ?? "") : value.join("="));
    } else {
      options.set(word, "");
      for (let letter = 1; letter < word.length; letter++) {
        const name = `-${word.charAt(letter)}`;
        options.set(name, takesValue(name) ? word.slice(letter + 1) || (args[++index] ?? "") : "");
        if (takesValue(name)) break;
      }
    }
  }
  return { options, operands, firstOperandIndex };
}

function describeInvocation(invocation: Invocation): Sentence[] {
  const unknown = `Runs ${displayName(invocation.program)}.`;
  const says = wrapperOf(invocation)?.says;
  if (says) return [{ text: says }];
  const sentences: Sentence[] = [];
  for (const row of DESCRIPTIONS) {
    const text = sentenceFor(row, invocation);
    if (!text) continue;
    sentences.push({ text, ifInDoubt: row.harmlessWith && unknown });
    if (!row.continues) break;
  }
  return sentences.length > 0 ? sentences : [{ text: unknown }];
}

/** Fills in the row's sentence. Returns undefined if the row does not apply. */
function sentenceFor(
  row: Description,
  { program, args, options, operands, added }: Invocation,
): string | undefined {
  const command = /\s/.test(program) ? undefined : matchStart(row.command, [program, ...operands]);
  const option = row.options?.split(" ").find((each) => options.has(each));
  if (command === undefined || (row.options && !option)) return undefined;
  const { harmlessWith } = row;
  // A variable, a wildcard or an added operand may turn out to be any option.
  const possibleOptions = [...args.filter((word) => /^-|[$`*?[{]/.test(word)), ...(added ? [added] : [])];
  if (harmlessWith && !possibleOptions.every((word) => harmlessWith.test(word))) return undefined;

  const given = operands.slice(command.split(" ").length - 1);
  const names = [...given.filter((word) => !STREAM.test(word)).map(displayName), ...(added ? [added] : [])];
  const value = options.get(option ?? "");
  const fields: Record<string, Words> = {
    all: names,
    first: given[0] === "-" ? [] : names.slice(0, 1),
    rest: names.slice(1),
    // With `xargs -I` or `find -exec`, the added operands can stand anywhere, so their order is unknown.
    before: added ? [] : given.slice(0, -1).map(displayName),
    last: given.slice(-1).map(displayName),
    hosts: hostsIn(given),
    value: value && !STREAM.test(value) ? [displayName(value)] : [],
    it: [names.length > 1 ? "them" : "it"],
    its: [names.length > 1 ? "their" : "its"],
  };
  const placeholder = /\{(\w+)\}/g;
  if ([...row.says.matchAll(placeholder)].some(([, name = ""]) => !fields[name]?.length)) return undefined;
  return row.says.replace(placeholder, (_, name: string) => listOf(fields[name] ?? []));
}

function describeRedirect({ operator, target }: Redirect): Sentence[] {
  const [verb, path = ""] = [REDIRECTIONS[operator], target?.value];
  const isDescriptor = operator === ">&" && /^\d+-?$/.test(path);
  if (!verb || !path || isDescriptor || STREAM.test(path) || /^[<>]\(/.test(path)) return [];
  const host = /^\/dev\/(?:tcp|udp)\/([^/]+)/.exec(path)?.[1];
  return [{ text: host ? `Connects to ${displayName(host)}.` : `${verb} ${displayName(path)}.` }];
}

/** Returns the script of `bash -c SCRIPT` or `eval SCRIPT`. */
function inlineScriptOf({ program, args, options, operands }: Invocation): string | undefined {
  if (program === "eval") return args.join(" ");
  return isOneOf(SHELLS, program) && options.has("-c") ? operands[0] : undefined;
}

/** If this is an interpreter whose script is downloaded, through a pipe or a substitution, returns the hosts. */
function downloadsRunBy(
  invocation: Invocation,
  command: Command,
  earlierStages: readonly SyntaxNode[],
): Words {
  const { program, options, operands } = invocation;
  if (!isOneOf(`${INTERPRETERS}|eval`, program)) return [];
  const script = [options.get("-c"), options.get("-e"), operands[0]].find(Boolean) ?? "-";
  const readsInput = STREAM.test(script) || options.has("-s");
  const sources = readsInput
    ? [...earlierStages, ...command.suffix.filter(({ type }) => type !== "Word")]
    : command.suffix.filter(
        (part) => part.type === "Word" && part.value === script && /^([$<]\(|`)/.test(script),
      );
  return nodesIn(sources)
    .flatMap((node) => (node.type === "Command" ? invocationsOf(wordsOf(node)) : []))
    .flatMap((each) => (isOneOf(DOWNLOADERS, each.program) ? hostsIn(each.operands) : []));
}

/** Returns the hosts of the URLs among these words. curl and wget also take an address without a scheme. */
function hostsIn(words: Words): Words {
  const urls = words.filter((word) =>
    /^\w+:\/\/|^\$|^([\w-]+\.)+[a-z]\w+|^localhost|^\d+(\.\d+){3}/i.test(word),
  );
  const hostOf = (url: string) => URL.parse(url.includes("://") ? url : `http://${url}`)?.host;
  return [
    ...new Set(
      urls.map((url) => displayName(/^(\w+:\/\/)?[^/]*[$`\\]/.test(url) ? url : (hostOf(url) ?? url))),
    ),
  ];
}

/** Returns the first words that the pattern matches, joined by spaces. */
function matchStart(pattern: string, words: Words): string | undefined {
  return new RegExp(`^(${pattern})(?= |$)`).exec(words.join(" "))?.[0];
}

function isOneOf(programs: string, program: string): boolean {
  return matchStart(programs, [program]) === program;
}

/** Quotes a name that could pass for part of the sentence, and spells out characters that cannot be seen. */
function displayName(word: string): string {
  const short =
    word.length > LONGEST_NAME ? `${word.slice(0, LONGEST_NAME / 2)}…${word.slice(-LONGEST_NAME / 2)}` : word;
  const visible = short.replace(
    /[\p{C}\p{Zl}\p{Zp}]/gu,
    (each) => `\\u{${each.codePointAt(0)?.toString(16) ?? ""}}`,
  );
  return /^\.*$|[\s"]/.test(visible) ? `"${visible.replaceAll('"', '\\"')}"` : visible;
}

function listOf(names: Words): string {
  const shown =
    names.length > MOST_NAMES
      ? [...names.slice(0, MOST_NAMES - 1), `${names.length - MOST_NAMES + 1} more`]
      : names;
  return new Intl.ListFormat("en-GB").format(shown);
}
