// The declarations of a file, from its syntax tree. The grammars name their nodes alike, so no language has a list.
import type { Node } from "@vscode/tree-sitter-wasm";
import type { Declaration } from "../../workspace/language.ts";
import type { Grammar } from "./grammars.ts";

const CONTAINER =
  /^((abstract_)?class|interface|struct|record|trait|impl|mod|(internal_)?module|namespace)(_(declaration|definition|item|specifier|statement))?$/;
const MEMBER =
  /^((generator_)?function|(singleton_)?method|constructor|enum|type(_alias)?|macro)(_(declaration|definition|item|specifier|statement))?$/;
/** Only at the top of a file is this kind worth a line. */
const GLOBAL = /^((lexical|variable|const|var)_declaration|(const|static)_item|rule_set)$/;
/** These declare nothing themselves, but may hold declarations. */
const WRAPPER =
  /^((export|expression)_statement|decorated_definition|(template|ambient)_declaration|linkage_specification|declaration_list|preproc_(if|ifdef|else|elif))$/;

/** It goes into classes and the like, but not into functions. */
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
