// What the checks of an edit cost: how many of a repository's real commits they doubt, and the syntax check's time.
import { extname } from "node:path";
import { installationAt } from "../../extension/base/paths.ts";
import { FileText } from "../../extension/edits/file-text.ts";
import { applyHunks } from "../../extension/edits/hunks.ts";
import { EDIT_MODES } from "../../extension/edits/modes.ts";
import { grammarFor } from "../../extension/tools/syntax/grammars.ts";
import { checkSyntax } from "../../extension/tools/syntax/syntax-check.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { Caller } from "../tools/caller.ts";
import { MemoryWorkspace } from "../tools/memory-workspace.ts";
import { median, round, timed } from "./measuring.ts";
import { anchoredCalls, readCalls, replaceCalls } from "./replay/calls.ts";
import { commitsOf } from "./replay/commits.ts";

const COMMITS = Number(process.env.COMMITS ?? 60);
const RUNS = 7;

/** The first refusal that a commit's ideal calls meet. A result that differs from the commit counts too. */
async function refusalOf(commit, mode) {
  for (const change of commit.files) {
    // Under its own name, a file such as setup.py would ask for approval.
    const one = { ...commit, files: [{ ...change, path: `file${extname(change.path)}` }] };
    const file = new MemoryWorkspace(change.before);
    const model = new Caller(file, mode);
    const edits = mode === "replace" ? replaceCalls(one) : anchoredCalls(one, mode);
    for (const call of readCalls(one)) await model.must(...call);
    const results = [];
    for (const [index, [name, input]] of edits.entries())
      results.push(
        await model.call(
          name,
          input,
          edits.slice(index + 1).map(([, next]) => next),
        ),
      );
    const failure = results.find(({ failed }) => failed)?.text;
    if (failure || file.text !== change.after) return `${change.path}: ${failure ?? "the result differs"}`;
  }
  return undefined;
}

async function countDoubts(repositories: string[]) {
  const commits = repositories.flatMap((repository) => commitsOf(repository, 150, COMMITS));
  for (const mode of EDIT_MODES) {
    const refusals = [];
    for (const commit of commits) {
      const refusal = await refusalOf(commit, mode);
      if (refusal) refusals.push(`  ${commit.id.slice(0, 8)} ${refusal.split("\n", 1)}`);
    }
    console.log(
      [`${mode}: ${refusals.length} of ${commits.length} commits are doubted or refused`, ...refusals].join(
        "\n",
      ),
    );
  }
}

async function timeCheck(lineCount: number) {
  const grammar = await grammarFor("a.ts", installationAt(DIST).grammars);
  const linesOf = (_, index) => [
    `function f${index}(a: number) {`,
    `  const b = a * ${index};`,
    "  return g(a, b);",
    "}",
    "",
  ];
  const functions = Array.from({ length: lineCount / 5 }, linesOf).flat();
  const typical = async (lines: string[], line: string) => {
    const before = new FileText(`${lines.join("\n")}\n`);
    const start = lineCount / 2 + 2;
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      const edited = applyHunks(before, [{ start, end: start + 1, lines: [line] }]);
      times.push(await timed(() => checkSyntax(before, edited, grammar)));
    }
    return round(median(times), 1);
  };
  const oneBlock = ["namespace all {", ...functions.slice(0, -1).map((line) => `  ${line}`), "}"];
  return {
    "a sound edit": await typical(functions, "  return h(a, b);"),
    "the same, where the file is one block": await typical(oneBlock, "    const b = a;"),
    "an edit that breaks it": await typical(functions, "  return h(a, b;"),
  };
}

const loading = await timed(() => grammarFor("a.ts", installationAt(DIST).grammars));
console.log(
  `Loading tree-sitter and TypeScript's grammar: ${round(loading, 0)} ms. The syntax check, in ms:`,
);
console.table({ "200 lines": await timeCheck(200), "20,000 lines": await timeCheck(20_000) });
if (process.argv.length > 2) await countDoubts(process.argv.slice(2));
