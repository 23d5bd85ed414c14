// Finds the declarations in a file's syntax tree. The grammars name their nodes alike, so one set of patterns serves all.
import type { Node } from "@vscode/tree-sitter-wasm";
import type { Declaration } from "../../workspace/language.ts";
import type { Grammar } from "./grammars.ts";

const CONTAINER =
  /^((abstract_)?class|interface|struct|record|trait|impl|mod|(internal_)?module|namespace)(_(declaration|definition|item|specifier|statement))?$/;
const MEMBER =
  /^((generator_)?function|(singleton_)?method|constructor|enum|type(_alias)?|macro)(_(declaration|definition|item|specifier|statement))?$/;
/** Variables, constants and CSS rules, which are listed only at the top level. */
const GLOBAL = /^((lexical|variable|const|var)_declaration|(const|static)_item|rule_set)$/;
/** These declare nothing themselves, but may hold declarations. */
const WRAPPER =
  /^((export|expression)_statement|decorated_definition|(template|ambient)_declaration|linkage_specification|declaration_list|preproc_(if|ifdef|else|elif))$/;

/** Includes the members of classes and other containers, but nothing that is declared inside a function. */
export function declarationsIn(lines: readonly string[], grammar: Grammar): Declaration[] {
  return grammar.withTree(lines, (root) => declarationsUnder(root, 0)) ?? [];
}

function declarationsUnder(parent: Node, depth: number): Declaration[] {
  return parent.namedChildren.flatMap((node) => {
    if (!node) return [];
    const { type } = node;
    if (WRAPPER.test(type)) return declarationsUnder(node, depth);
    const isContainer = CONTAINER.test(type);
    if (!isContainer && !MEMBER.test(type) && !(depth === 0 && GLOBAL.test(type))) return [];
    const name = node.childForFieldName("name") ?? node.childForFieldName("declarator") ?? node;
    const body = isContainer ? node.childForFieldName("body") : null;
    return [{ line: name.startPosition.row, depth }, ...(body ? declarationsUnder(body, depth + 1) : [])];
  });
}
