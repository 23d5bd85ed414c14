import type { Node } from "@vscode/tree-sitter-wasm";
import type { Span } from "../../edits/lines.ts";
import { messageOf } from "../../base/errors.ts";
import type { Grammar } from "./grammars.ts";

export interface Fault extends Span {
  /** As in "This would leave …". */
  readonly what: string;
}

/** What keeps these lines from being a program, in order. Nothing if that could not be found out in time. */
export function faultsIn(lines: readonly string[], grammar: Grammar): Fault[] | undefined {
  const hasPreprocessor = grammar.name === "cpp" || grammar.name === "c-sharp";
  return grammar.withTree(hasPreprocessor ? firstBranches(lines) : lines, (root) => {
    const faults = [
      ...parseErrors(root),
      ...(grammar.ending === "json" ? jsonFaults(root, lines) : []),
      ...(grammar.name === "python" ? layoutFaults(root, lines) : []),
    ];
    return faults.sort((a, b) => a.start - b.start);
  });
}

/** An `#if` may split a statement anywhere, which no grammar can follow. So it is decided first, as a compiler does. */
function firstBranches(lines: readonly string[]): string[] {
  /** For each open `#if`, whether its first branch is over. */
  const isOver: boolean[] = [];
  return lines.map((line) => {
    const directive = /^\s*#\s*(if|el|endif)/.exec(line)?.[1];
    if (directive && directive !== "if") isOver.pop();
    if (directive && directive !== "endif") isOver.push(directive === "el");
    return directive || isOver.includes(true) ? "" : line;
  });
}

/** The innermost ones, since an error may swallow much that is sound. */
function parseErrors(root: Node): Fault[] {
  const faults: Fault[] = [];
  // A long chain of operators makes a tree too deep for recursion.
  const pending = root.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const inner = node.children.filter((child): child is Node => child?.hasError === true);
    for (const child of inner) pending.push(child);
    if (node.isMissing)
      faults.push(faultAt(node, `a missing ${node.isNamed ? node.type : `"${node.type}"`}`));
    else if (inner.length === 0) faults.push(faultAt(node, "a syntax error"));
  }
  return faults;
}

/** JavaScript allows more than JSON does. A file with comments is in a dialect that may allow it too. */
function jsonFaults(root: Node, lines: readonly string[]): Fault[] {
  if (root.hasError || root.descendantsOfType("comment").length > 0) return [];
  const text = lines.join("\n");
  try {
    JSON.parse(text);
    return [];
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = text.slice(0, Number(position)).split("\n").length - 1;
    return [{ start: line, end: position ? line + 1 : lines.length, what: "invalid JSON" }];
  }
}

/** Python's grammar lets wrong indentation pass, which is the commonest slip in that language. */
function layoutFaults(root: Node, lines: readonly string[]): Fault[] {
  const blocks = [root, ...root.descendantsOfType("block")].filter((block) => block !== null);
  return blocks.flatMap((block) => {
    const statements = block.namedChildren.filter((node): node is Node => node !== null && !node.isExtra);
    if (statements.length === 0)
      return block === root ? [] : [faultAt(block, "a block with no indented line")];
    const indents = statements.map(
      ({ startPosition: { row, column } }) => lines[row]?.slice(0, column) ?? "",
    );
    const usual = block === root ? "" : indents[0];
    return statements.flatMap((statement, index) => {
      const indent = indents[index] ?? "";
      if (indent !== usual && indent.trim() === "") return [faultAt(statement, "wrong indentation")];
      const previous = statements[index - 1];
      // An unreachable `yield` is how an empty generator is written.
      if (previous?.type === "return_statement" && !statement.text.startsWith("yield"))
        return [faultAt(statement, "code after a return")];
      const isStray = statement.type === "return_statement" && !isInFunction(block);
      return isStray ? [faultAt(statement, "a return outside any function")] : [];
    });
  });
}

function isInFunction(node: Node | null): boolean {
  if (!node || node.type === "class_definition") return false;
  return node.type === "function_definition" || isInFunction(node.parent);
}

function faultAt({ startPosition, endPosition }: Node, what: string): Fault {
  return { start: startPosition.row, end: endPosition.row + 1, what };
}
