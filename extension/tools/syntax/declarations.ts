// Finds the declarations in a file's syntax tree. The grammars name their nodes alike, so one set of patterns serves all.
import type { Node } from "@vscode/tree-sitter-wasm";
import type { FileText } from "../../edits/file-text.ts";
import type { Span } from "../../edits/lines.ts";
import { truncate } from "../../edits/listing.ts";
import type { Declaration } from "../../workspace/language.ts";
import { type Grammar, grammarFor } from "./grammars.ts";

export interface NamedDeclaration extends Declaration {
  /** Its own name, after those of the declarations around it, as in `["Stack", "push"]`. */
  readonly names: readonly string[];
  /** Its lines, with the comment and the decorators above it. */
  readonly span: Span;
  /** It is a test, an assignment or a macro, which a file may rightly have twice. */
  readonly mayRepeat: boolean;
}

const CONTAINER =
  /^((abstract_)?class|interface|struct|record|trait|impl|mod|(internal_)?module|namespace)(_(declaration|definition|item|specifier|statement))?$/;
const MEMBER =
  /^((generator_)?function|(singleton_)?method|constructor|enum|type(_alias)?|macro)(_(declaration|definition|item|specifier|statement))?$|^preproc_function_def$/;
/** Variables, constants and CSS rules, which are listed only at the top level. */
const GLOBAL = /^((lexical|variable|const|var)_declaration|(const|static)_item|rule_set|assignment)$/;
/** These declare something if their value is a function, as in `res.send = function () {}`. */
const BINDING = /^(assignment_expression|(public_)?field_definition)$/;
const FUNCTION_VALUE = /^(arrow_function|(generator_)?function(_expression)?|class)$/;
/** One statement may declare several names, each in one of these. */
const DECLARATOR = /^(variable_declarator|(const|var|type)_spec|type_alias)$/;
/** These belong to the one declaration that they hold. */
const WRAPPER = /^((export|expression)_statement|decorated_definition|(template|ambient)_declaration)$/;
/** These declare nothing themselves, but may hold any number of declarations. */
const GROUP = /^(linkage_specification|declaration_list|preproc_(if|ifdef|else|elif))$/;
const REPEATABLE = /^(call_expression|assignment|preproc_)/;
const ANNOTATION = /comment$|^(attribute_item|decorator)$/;
const LONGEST_NAME = 80;

/**
 * Lists a file's declarations in order, or none if its language has no grammar. It includes the members of classes and
 * the tests of a suite, but nothing that is declared inside a function.
 */
export async function declarationsOf(
  path: string,
  file: FileText,
  grammars: string,
): Promise<NamedDeclaration[]> {
  const grammar = await grammarFor(path, grammars);
  return grammar ? declarationsIn(file.lines(), grammar) : [];
}

export function declarationsIn(lines: readonly string[], grammar: Grammar): NamedDeclaration[] {
  return grammar.withTree(lines, (root) => declarationsAmong(childrenOf(root), [], 0)) ?? [];
}

/** As in `Stack.push, lines 10-14`. */
export function describeDeclaration({ names, span }: NamedDeclaration): string {
  const name = names.map((each) => truncate(each, LONGEST_NAME)).join(".");
  return `${name}, ${span.end - span.start > 1 ? `lines ${span.start + 1}-${span.end}` : `line ${span.end}`}`;
}

/** `whole` is given for the children of a wrapper, and has the wrapper's lines. */
function declarationsAmong(
  siblings: readonly Node[],
  outer: readonly string[],
  depth: number,
  whole?: Span,
): NamedDeclaration[] {
  return siblings.flatMap((node, index) => {
    const { type } = node;
    const span = () => whole ?? { start: firstAnnotatedLine(siblings, index), end: endOf(node) };
    if (GROUP.test(type)) return declarationsAmong(childrenOf(node), outer, depth);
    if (WRAPPER.test(type)) return declarationsAmong(childrenOf(node), outer, depth, span());
    const { nameNodes, members = [] } = partsOf(node, depth);
    const own = nameNodes.map((name) => ({
      line: name.startPosition.row,
      depth,
      names: [...outer, ...receiverOf(node), ...namesIn(name)],
      span: span(),
      mayRepeat: REPEATABLE.test(type),
    }));
    return [...own, ...declarationsAmong(members, own[0]?.names ?? outer, depth + 1)];
  });
}

/** Returns the nodes of the names that `node` declares, if any, and those that may be its members. */
function partsOf(node: Node, depth: number): { nameNodes: Node[]; members?: Node[] } {
  const { type } = node;
  if (CONTAINER.test(type)) {
    const body = node.childForFieldName("body");
    // Python's and Ruby's grammars put the first member's comment before the body.
    const comments = childrenOf(node).filter((child) => child.type === "comment");
    return { nameNodes: [nameOf(node)], members: body ? [...comments, ...childrenOf(body)] : [] };
  }
  // C's grammar has one node for a variable and a prototype, and only the variable has a value.
  const isVariable =
    type === "declaration" && node.childForFieldName("declarator")?.type === "init_declarator";
  if (MEMBER.test(type) || (depth === 0 && (isVariable || GLOBAL.test(type)))) {
    const declarators = childrenOf(node).filter((child) => DECLARATOR.test(child.type));
    return { nameNodes: (declarators.length > 0 ? declarators : [node]).map(nameOf) };
  }
  if (BINDING.test(type)) {
    const value = node.childForFieldName("right") ?? node.childForFieldName("value");
    const chained = value && BINDING.test(value.type) ? partsOf(value, depth).nameNodes : [];
    const isFunction = chained.length > 0 || FUNCTION_VALUE.test(value?.type ?? "");
    return { nameNodes: isFunction ? [nameOf(node), ...chained] : [] };
  }
  // A test, a suite or a route is a call with a title and a callback, as in `it("works", () => {})`.
  const [title, ...rest] = type === "call_expression" ? childrenOf(node.childForFieldName("arguments")) : [];
  const callback = rest.find((each) => FUNCTION_VALUE.test(each.type));
  if (!title?.type.endsWith("string") || !callback) return { nameNodes: [] };
  return { nameNodes: [title], members: childrenOf(callback.childForFieldName("body")) };
}

function nameOf(node: Node): Node {
  if (/^(qualified_identifier|member_expression|attribute)$/.test(node.type)) return node;
  // C nests a name in its pointer and function declarators, and Rust's `impl` is known by its type.
  const fields = ["name", "declarator", "left", "property", "type"];
  const inner = fields.map((field) => node.childForFieldName(field)).find(Boolean);
  const first = /^(rule_set|reference_declarator)$/.test(node.type) ? node.firstNamedChild : null;
  return inner ? nameOf(inner) : first ? nameOf(first) : node;
}

function namesIn({ type, text }: Node): string[] {
  if (type.endsWith("string")) return [text.slice(1, -1)];
  const [firstLine = ""] = text.split("\n", 1);
  return splitName(firstLine);
}

/** Splits a qualified name, in any language's spelling: `A.b`, `A::b`, `A#b` or `A.prototype.b`. */
export function splitName(name: string): string[] {
  return name.split(/\.|::|#/).filter((part) => part !== "" && part !== "prototype");
}

/** A Go method stands at the top level, and names its type in a receiver such as `(s *Stack[T])`. */
function receiverOf(node: Node): string[] {
  const [name] = node.childForFieldName("receiver")?.descendantsOfType("type_identifier") ?? [];
  return name ? [name.text] : [];
}

/** Goes up through the comments and decorators that are directly above a node. A `/**` comment may stand one line off. */
function firstAnnotatedLine(siblings: readonly Node[], index: number): number {
  let start = siblings[index]?.startPosition.row ?? 0;
  for (let at = index - 1; at >= 0; at--) {
    const [node, before] = [siblings[at], siblings[at - 1]];
    if (!node || !ANNOTATION.test(node.type)) break;
    const { row } = node.startPosition;
    const followsCode = before && !ANNOTATION.test(before.type) && endOf(before) > row;
    if (followsCode || start - endOf(node) > (at === index - 1 && node.text.startsWith("/**") ? 1 : 0)) break;
    start = row;
  }
  return start;
}

/** Returns the index of the line after a node. Some nodes include their last line break. */
function endOf({ startPosition, endPosition }: Node): number {
  return Math.max(startPosition.row + 1, endPosition.row + (endPosition.column > 0 ? 1 : 0));
}

function childrenOf(node: Node | null): Node[] {
  return node?.namedChildren.filter((child) => child !== null) ?? [];
}
