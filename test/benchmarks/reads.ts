// What it costs a scripted model to find and read the lines that real commits change, by four ways of reading.
import { installationAt } from "../../extension/base/paths.ts";
import { trusted } from "../../extension/dialects/dialect.ts";
import { FileText } from "../../extension/edits/file-text.ts";
import { indicesOf, lengthOf, type Span } from "../../extension/edits/lines.ts";
import { declarationsOf } from "../../extension/tools/syntax/declarations.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { openModel } from "../tools/engine.ts";
import { tinyModel } from "../tools/models.ts";
import { toolCalls } from "../tools/puppet.ts";
import { Scratch } from "../tools/scratch.ts";
import { type Call, readCalls, searchQuery } from "./replay/calls.ts";
import { checkOutParent, commitsOf, type FileChange, type Hunk } from "./replay/commits.ts";

const COMMITS = Number(process.env.COMMITS ?? 20);
/** The model wants to see this many lines on each side of a hunk, within its declaration, before it edits. */
const MARGIN = 2;
/** A longer declaration is read by a range around the hunk. */
const LONGEST_BY_NAME = 60;

/** `firstRead` has the arguments of a read that comes before any range is known. `isBare` uses no declarations. */
const WAYS = {
  "bare hits, line ranges": { isBare: true },
  "hits with declarations, reads by name": { isBare: false },
  "bare hits, 500 lines first": { isBare: true, firstRead: { max_lines: 500 } },
  "hits with declarations, outline first": { isBare: false, firstRead: {} },
};

const model = await openModel(await tinyModel(), 256);
const countTokens = async (text: string) => (await model.engine.tokenize([trusted(text)])).length;

/** A changed file, and which of its lines the model has been shown. */
async function track(change: FileChange) {
  const file = new FileText(change.before);
  const declarations = await declarationsOf(change.path, file, installationAt(DIST).grammars);
  const anchored = ({ start, end }: Hunk): Span =>
    start < end ? { start, end } : { start: Math.max(0, start - 1), end: Math.max(1, start) };
  const holderOf = (hunk: Hunk) =>
    declarations.findLast(({ span }) => span.start <= anchored(hunk).start && anchored(hunk).end <= span.end);
  const seen = new Set<number>();
  const isUnseen = (hunk: Hunk) => {
    const [{ start, end }, within] = [
      anchored(hunk),
      holderOf(hunk)?.span ?? { start: 0, end: file.lineCount },
    ];
    const wanted = { start: Math.max(within.start, start - MARGIN), end: Math.min(within.end, end + MARGIN) };
    return indicesOf(wanted).some((index) => !seen.has(index));
  };
  const nameOf = (hunk: Hunk) => {
    const holder = holderOf(hunk);
    const name = holder && lengthOf(holder.span) <= LONGEST_BY_NAME ? holder.names.at(-1) : undefined;
    const isUnique = declarations.filter(({ names }) => names.at(-1) === name).length === 1;
    return isUnique && !name?.includes(",") ? name : undefined;
  };
  return { ...change, seen, holderOf, nameOf, unseen: () => change.hunks.filter(isUnseen) };
}

async function play(commit, scratch: Scratch, { isBare, firstRead }, totals) {
  const files = await Promise.all(commit.files.map(track));
  const caller = scratch.caller();
  async function reply(calls: Call[], uncounted = {}) {
    if (calls.length === 0) return;
    totals.replies++;
    totals.written += await countTokens(
      toolCalls(
        ...calls.map(([name, input]) => (isBare ? [name, input] : [name, inOneParameter(input)]) as Call),
      ),
    );
    for (const [name, input] of calls) {
      const { text } = await caller.call(name, { ...input, ...uncounted });
      totals.read += await countTokens(`<tool_result>${text}</tool_result>`);
      let { path } = input;
      for (const row of text.split("\n")) {
        const number = parseInt(/^\d+:[a-z]{2} /.exec(row)?.[0] ?? "");
        if (number && !row.endsWith("…")) files.find((file) => file.path === path)?.seen.add(number - 1);
        if (!number && name === "search" && !row.startsWith("[")) path = row;
      }
    }
  }

  // The user names a function, so the model searches for the first one that the commit changes outside its tests.
  const main = files.find(({ path }) => !path.includes("test")) ?? files[0];
  const name = main.hunks.map(main.holderOf).find(Boolean)?.names.at(-1) ?? "";
  const query = name.length > 3 ? name : searchQuery({ ...commit, files: [main] });
  await reply([["search", { query }]], isBare ? { context: 0 } : {});
  const unread = () => files.filter((file) => file.unseen().length > 0);
  if (firstRead)
    await reply(
      unread().map(({ path }) => ["read", { path }]),
      firstRead,
    );
  await reply(
    unread().flatMap((file): Call[] => {
      const named = isBare ? [] : file.unseen().filter(file.nameOf);
      const symbol = [...new Set(named.map(file.nameOf))].join(", ");
      const hunks = file.unseen().filter((hunk) => !named.includes(hunk));
      const byName: Call[] = symbol ? [["read", { path: file.path, symbol }]] : [];
      return [...byName, ...readCalls({ ...commit, files: [{ ...file, hunks }] })];
    }),
  );
}

/** `Caller` takes a range only in its parameters, where a model can write it after the path. */
function inOneParameter({ start_line: first, max_lines: count, ...input }: Record<string, unknown>) {
  if (typeof first !== "number" || typeof count !== "number") return input;
  return { path: `${String(input.path)}:${first}-${first + count - 1}` };
}

const commits = process.argv.slice(2).flatMap((repository) => commitsOf(repository, 150, COMMITS));
const totals = Object.keys(WAYS).map(() => ({ read: 0, written: 0, replies: 0 }));
for (const commit of commits) {
  const scratch = new Scratch();
  checkOutParent(commit, scratch.folder);
  for (const [index, way] of Object.values(WAYS).entries())
    await play(commit, scratch, { firstRead: undefined, ...way }, totals[index]);
  scratch.remove();
}
console.log(`Tokens and replies before the edit, as the mean of ${commits.length} commits`);
const mean = (sum: number, digits = 0) => Number((sum / commits.length).toFixed(digits));
console.table(
  Object.fromEntries(
    Object.keys(WAYS).map((way, index) => {
      const { read, written, replies } = totals[index];
      return [way, { read: mean(read), written: mean(written), replies: mean(replies, 2) }];
    }),
  ),
);
await model.engine.close();
process.exit();
