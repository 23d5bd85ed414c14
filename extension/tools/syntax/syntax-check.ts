// Warns of an edit that breaks a file's syntax. A grammar may be older than its language, so the model can overrule it.
import type { Node } from "@vscode/tree-sitter-wasm";
import { messageOf } from "../../base/errors.ts";
import type { FileText } from "../../edits/file-text.ts";
import { addedLines, type EditOutcome } from "../../edits/hunks.ts";
import { isBlank, isTrivial, linesAt, mergeSpans, overlap, type Span, widenSpan } from "../../edits/lines.ts";
import { truncate } from "../../edits/listing.ts";
import { declarationsIn } from "./declarations.ts";
import type { Grammar } from "./grammars.ts";

interface SyntaxProblem extends Span {
  /** Completes the sentence "This would leave …". */
  readonly what: string;
}

/** A file with more characters is not checked. Hardly any such file was written by hand. */
const LONGEST_CHECKED = 2_000_000;
const CONTEXT_LINES = 2;
const LONGEST_QUOTE = 120;
/** A line that continues a top-level statement. Any other line begins one. */
const CONTINUATION = /^([\s)\]{}#/*]|$|(end|else|elif|except|finally|fi|done|esac|where)\b)/;
/** A declaration under an attribute or a preprocessor line may rightly have a duplicate, as for another platform. */
const ATTRIBUTE = /^\s*[#@[]/;
/** Declarations whose first line may repeat: it has no name, its parameters follow, or it can be reopened. */
const MAY_RECUR = /^\w+ *\{?$|[(,]$|^(impl|namespace|module|func init)\b|\b(partial|interface)\b/;

export function checkSyntax(before: FileText, edited: EditOutcome, grammar: Grammar): string | undefined {
  if (edited.file.text.length > LONGEST_CHECKED || isBlank(edited.file.text)) return undefined;
  const lines = edited.file.lines();
  return (
    checkNewProblems(before, edited, lines, grammar) ?? checkDuplicateDeclarations(edited, lines, grammar)
  );
}

function checkNewProblems(before: FileText, { differences }: EditOutcome, lines: string[], grammar: Grammar) {
  const changed = differences.map(({ after }) => after);
  // Nearly every edit is valid, and parsing only the statements that it touches shows that much faster.
  // PHP is the exception, since without its opening tag anything is valid.
  const touched = statementsAround(changed, lines).flatMap((span) => linesAt(span, lines));
  if (grammar.name !== "php" && !syntaxProblemsIn(touched, grammar)?.length) return undefined;

  const problems = syntaxProblemsIn(lines, grammar) ?? [];
  if (problems.length === 0) return undefined;
  const oldLines = before.lines();
  const oldProblems = isBlank(before.text) ? [] : syntaxProblemsIn(oldLines, grammar);
  if (!oldProblems || oldProblems.length >= problems.length) return undefined;
  // Where a statement was already broken, the count of its errors says nothing about the edit.
  const oldStatements = statementsAround(
    differences.map((each) => each.before),
    oldLines,
  );
  if (oldProblems.some((problem) => oldStatements.some((span) => overlap(span, problem)))) return undefined;

  const known = new Set(oldProblems.map(({ start }) => oldLines[start]));
  const problem = problems.find(({ start }) => !known.has(lines[start])) ?? problems[0];
  if (!problem) return undefined;
  // An error that spans many lines is best shown where the edit is.
  const inside = changed.find(({ start }) => problem.start < start && start < problem.end);
  const line = Math.min(inside?.start ?? problem.start, lines.length - 1);
  const excerpt = linesAt(widenSpan({ start: line, end: line + 1 }, CONTEXT_LINES, lines.length), lines);
  const rows = excerpt.map((text) => `> ${truncate(text, LONGEST_QUOTE)}`);
  return [
    `This would leave ${problem.what} at line ${line + 1}. Around it, the file would read:`,
    ...rows,
  ].join("\n");
}

/** Warns of a declaration that was inserted where it should have replaced the old one. */
function checkDuplicateDeclarations(edited: EditOutcome, lines: string[], grammar: Grammar) {
  const { file } = edited;
  const repeated = addedLines(edited)
    .filter(
      ({ index, text }) => !isTrivial(text) && file.uniqueLineWith(file.scopedHash(index) ?? 0) === undefined,
    )
    .map(({ index }) => index);
  if (repeated.length === 0) return undefined;
  const declared = declarationsIn(lines, grammar)
    .filter(({ line, mayRepeat }) => !mayRepeat && !ATTRIBUTE.test(lines[line - 1] ?? ""))
    .map(({ line }) => line);
  for (const line of declared.filter((each) => repeated.includes(each))) {
    const other = declared.find((each) => each !== line && file.scopedHash(each) === file.scopedHash(line));
    const text = lines[line]?.trim() ?? "";
    if (other !== undefined && !MAY_RECUR.test(text) && grammar.name !== "css")
      return `"${truncate(text, LONGEST_QUOTE)}" would be declared twice, at lines ${Math.min(line, other) + 1} and ${Math.max(line, other) + 1}. To change it, replace its old lines.`;
  }
  return undefined;
}

/** Returns the top-level statements that the spans lie in or next to. */
function statementsAround(spans: readonly Span[], lines: readonly string[]): Span[] {
  let covered = 0;
  return mergeSpans(
    spans.map((span) => {
      let [start, end] = [Math.max(0, span.start - 1), Math.max(span.end, covered)];
      while (start > covered && CONTINUATION.test(lines[start] ?? "")) start--;
      while (end < lines.length && CONTINUATION.test(lines[end] ?? "")) end++;
      covered = end;
      return { start, end };
    }),
  );
}

/** Returns the syntax problems in the order of the lines, or undefined if parsing timed out. */
function syntaxProblemsIn(lines: readonly string[], grammar: Grammar): SyntaxProblem[] | undefined {
  const hasPreprocessor = grammar.name === "cpp" || grammar.name === "c-sharp";
  return grammar.withTree(hasPreprocessor ? firstBranches(lines) : lines, (root) => {
    const problems = [
      ...parseErrors(root),
      ...(grammar.extension === "json" ? jsonProblems(root, lines) : []),
      ...(grammar.name === "python" ? pythonLayoutProblems(root, lines) : []),
    ];
    return problems.sort((a, b) => a.start - b.start);
  });
}

/** Blanks out all but the first branch of each `#if`. An `#if` may split a statement, which no grammar can parse. */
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

/** Returns only the innermost errors, since an outer one may span much valid code. */
function parseErrors(root: Node): SyntaxProblem[] {
  const problems: SyntaxProblem[] = [];
  // A long chain of operators makes a tree too deep for recursion.
  const pending = root.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const inner = node.children.filter((child): child is Node => child?.hasError === true);
    for (const child of inner) pending.push(child);
    if (node.isMissing)
      problems.push(problemAt(node, `a missing ${node.isNamed ? node.type : `"${node.type}"`}`));
    else if (inner.length === 0) problems.push(problemAt(node, "a syntax error"));
  }
  return problems;
}

/** JSON is parsed as JavaScript, which allows more, so it is checked again. A file with comments is not strict JSON. */
function jsonProblems(root: Node, lines: readonly string[]): SyntaxProblem[] {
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

/** Tree-sitter's Python grammar accepts wrong indentation, which is the commonest mistake in that language. */
function pythonLayoutProblems(root: Node, lines: readonly string[]): SyntaxProblem[] {
  const blocks = [root, ...root.descendantsOfType("block")].filter((block) => block !== null);
  return blocks.flatMap((block) => {
    const statements = block.namedChildren.filter((node): node is Node => node !== null && !node.isExtra);
    if (statements.length === 0)
      return block === root ? [] : [problemAt(block, "a block with no indented line")];
    const indents = statements.map(
      ({ startPosition: { row, column } }) => lines[row]?.slice(0, column) ?? "",
    );
    const usual = block === root ? "" : indents[0];
    return statements.flatMap((statement, index) => {
      const indent = indents[index] ?? "";
      if (indent !== usual && indent.trim() === "") return [problemAt(statement, "wrong indentation")];
      const previous = statements[index - 1];
      // An unreachable `yield` is how an empty generator is written.
      if (previous?.type === "return_statement" && !statement.text.startsWith("yield"))
        return [problemAt(statement, "code after a return")];
      const isStray = statement.type === "return_statement" && !isInFunction(block);
      return isStray ? [problemAt(statement, "a return outside any function")] : [];
    });
  });
}

function isInFunction(node: Node | null): boolean {
  if (!node || node.type === "class_definition") return false;
  return node.type === "function_definition" || isInFunction(node.parent);
}

function problemAt({ startPosition, endPosition }: Node, what: string): SyntaxProblem {
  return { start: startPosition.row, end: endPosition.row + 1, what };
}
