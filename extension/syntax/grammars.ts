import { extname, join } from "node:path";
import type { Node, Parser } from "@vscode/tree-sitter-wasm";

/** The grammars that ship, each with the endings of its files. */
export const GRAMMARS = {
  bash: "sh bash",
  "c-sharp": "cs",
  cpp: "c h cc cpp cxx hh hpp hxx cu",
  css: "css",
  go: "go",
  java: "java",
  javascript: "js jsx mjs cjs json jsonc",
  php: "php",
  powershell: "ps1 psm1",
  python: "py pyi",
  ruby: "rb",
  rust: "rs",
  tsx: "tsx",
  typescript: "ts mts cts",
};
type GrammarName = keyof typeof GRAMMARS;

/** Parsing blocks the process, so it gives up on a file that would hold it up for longer. */
const PATIENCE_MS = 2000;

/** Parses the files of one language. */
export class Grammar {
  readonly name: GrammarName;
  /** Goes before the first line. JSON has no grammar of its own, but is a JavaScript expression. */
  readonly #prelude: string;
  readonly #parser: Parser;

  constructor(name: GrammarName, parser: Parser, prelude: string) {
    this.name = name;
    this.#parser = parser;
    this.#prelude = prelude;
  }

  /** Nothing if parsing took too long. The tree lives in WebAssembly's memory, and only until `use` returns. */
  withTree<Result>(lines: readonly string[], use: (root: Node) => Result): Result | undefined {
    const deadline = performance.now() + PATIENCE_MS;
    const progressCallback = () => performance.now() > deadline;
    this.#parser.reset();
    const tree = this.#parser.parse(`${this.#prelude}${lines.join("\n")}\n`, null, { progressCallback });
    try {
      return tree ? use(tree.rootNode) : undefined;
    } finally {
      tree?.delete();
    }
  }
}

/** The runtime can be started only once in a process. */
let runtime: Promise<typeof import("@vscode/tree-sitter-wasm")> | undefined;
const parsers = new Map<GrammarName, Promise<Parser>>();

/** The grammar for a file, loaded from `folder` on first use. Nothing if its language has none. */
export async function grammarFor(path: string, folder: string): Promise<Grammar | undefined> {
  const ending = extname(path).slice(1).toLowerCase();
  const name = (Object.keys(GRAMMARS) as GrammarName[]).find((each) =>
    GRAMMARS[each].split(" ").includes(ending),
  );
  if (!name) return undefined;
  const parser = parsers.get(name) ?? loadParser(name, folder);
  parsers.set(name, parser);
  return new Grammar(name, await parser, ending.startsWith("json") ? "_=" : "");
}

async function loadParser(name: GrammarName, folder: string): Promise<Parser> {
  const { Parser, Language } = await (runtime ??= loadRuntime(folder));
  return new Parser().setLanguage(await Language.load(join(folder, `tree-sitter-${name}.wasm`)));
}

async function loadRuntime(folder: string) {
  const { default: library } = await import("@vscode/tree-sitter-wasm");
  await library.Parser.init({ locateFile: (file) => join(folder, file) });
  return library;
}
