import { createRequire } from "node:module";
import { extname, join } from "node:path";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";

type Parser = TreeSitter.Parser;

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

const CPP_KEYWORDS =
  /\b(new|delete|class|template|this|namespace|operator|private|public|try|catch|throw|using|virtual)\b/g;

/** Parses the files of one language. */
export class Grammar {
  readonly name: GrammarName;
  /** The file's, in lower case and without its dot. */
  readonly ending: string;
  readonly #parser: Parser;

  constructor(name: GrammarName, ending: string, parser: Parser) {
    this.name = name;
    this.ending = ending;
    this.#parser = parser;
  }

  /** Nothing if parsing took too long. The tree lives in WebAssembly's memory, and only until `use` returns. */
  withTree<Result>(lines: readonly string[], use: (root: TreeSitter.Node) => Result): Result | undefined {
    const deadline = performance.now() + PATIENCE_MS;
    const progressCallback = () => performance.now() > deadline;
    this.#parser.reset();
    const tree = this.#parser.parse(this.#adapted(`${lines.join("\n")}\n`), null, { progressCallback });
    try {
      return tree ? use(tree.rootNode) : undefined;
    } finally {
      tree?.delete();
    }
  }

  /** JSON and C have no grammars of their own, and are parsed as JavaScript and C++. */
  #adapted(source: string): string {
    if (this.ending.startsWith("json")) return `_=${source}`;
    return this.ending === "c" ? source.replace(CPP_KEYWORDS, (word) => word.toUpperCase()) : source;
  }
}

/** The runtime can be started only once in a process. */
let runtime: Promise<typeof TreeSitter> | undefined;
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
  return new Grammar(name, ending, await parser);
}

async function loadParser(name: GrammarName, folder: string): Promise<Parser> {
  const { Parser, Language } = await (runtime ??= loadRuntime(folder));
  return new Parser().setLanguage(await Language.load(join(folder, `tree-sitter-${name}.wasm`)));
}

async function loadRuntime(folder: string): Promise<typeof TreeSitter> {
  const path = join(folder, "tree-sitter.cjs");
  const library = createRequire(path)(path) as typeof TreeSitter;
  await library.Parser.init({ locateFile: (file) => join(folder, file) });
  return library;
}
