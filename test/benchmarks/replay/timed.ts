// The timed measures. Each prints its results as they come.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Folder } from "../../tools/folder.ts";
import { median, ratio, round, sum } from "../measuring.ts";
import { generatedTokens, reportBreakdown } from "./breakdown.ts";
import { batchedCalls } from "./calls.ts";
import { checkOutParent, type Commit } from "./commits.ts";
import { withSearchResults } from "./dry-run.ts";
import { openPeer, type PeerOptions, speculations } from "./peer.ts";
import { openProduct } from "./product.ts";
import type { Setup, Side, TimedReply, TimedTurn } from "./side.ts";
import type { ScriptedReply } from "./words.ts";

export interface Bench {
  readonly setup: Setup;
  /** Without one, only our side runs. */
  readonly peer?: PeerOptions;
  readonly prose: (tokens: number) => Promise<string>;
}

/** How a task's reasoning is shared among its replies: before the search, the reads, the edits, the test and the answer. */
const REASONING_SHARES = [0.15, 0.1, 0.6, 0.05, 0.1];
const FOLLOW_UP_SHARE = 0.1;
/** The trial of a speculation has this many times less reasoning than a task, and its time is scaled up. */
const TRIAL_SCALE = 6;
const ANSWER_TOKENS = 40;
/** A real suite would take both sides equally long, and need each repository's toolchain. This prints what one would. */
const TEST_SCRIPT = `for n in 1 2 3 4 5 6 7 8; do echo "ok $n - test case $n"; done; echo "8 passed, 0 failed"\n`;
const READY: ScriptedReply[] = [{ purpose: "answer", reasoning: "Fine.", text: "Ready." }];

const seconds = (ms: number) => round(ms / 1000);

async function using<Opened extends Side, Result>(
  opening: Promise<Opened>,
  work: (side: Opened) => Promise<Result>,
) {
  const side = await opening;
  return work(side).finally(() => side.close());
}

/** Makes the words of a task, which are the same for every side. Returns the function that runs it on one. */
async function scriptTask(original: Commit, { prose }: Bench, reasoningTokens: number) {
  const commit = await withSearchResults(original);
  const answer = async (reasoning: string): Promise<ScriptedReply> => ({
    purpose: "answer",
    reasoning,
    text: await prose(ANSWER_TOKENS),
  });
  const thoughts = [];
  for (const share of [...REASONING_SHARES, FOLLOW_UP_SHARE, FOLLOW_UP_SHARE])
    thoughts.push(await prose(share * reasoningTokens));
  const answers = [await answer(thoughts[4]), await answer(thoughts[5]), await answer(thoughts[6])];

  return async (side: Side) => {
    const workspace = new Folder(side.workspace);
    checkOutParent(commit, side.workspace);
    // pi puts these files into its system prompt, which would then never be warm.
    for (const name of ["AGENTS.md", "CLAUDE.md"]) rmSync(join(side.workspace, name), { force: true });
    workspace.write("run-tests.sh", TEST_SCRIPT);
    const { search, read, edit } = side.callsFor(commit);
    const replies: ScriptedReply[] = [
      { purpose: "other calls", reasoning: thoughts[0], calls: search },
      ...(read.length > 0 ? [{ purpose: "reads", reasoning: thoughts[1], calls: read } as const] : []),
      {
        purpose: "edits",
        reasoning: thoughts
          .slice(read.length > 0 ? 2 : 1, 3)
          .join(" ")
          .trim(),
        calls: edit,
      },
      { purpose: "other calls", reasoning: thoughts[3], calls: [["bash", { command: "sh run-tests.sh" }]] },
      answers[0],
    ];
    const task = await side.send(commit.subject, replies, "new");
    for (const { path, after } of commit.files)
      assert.equal(workspace.read(path), after, `${side.name} did not edit ${path} as in the commit`);
    const followUp = await side.send("Why did you do it that way?", [answers[1]], "same");
    await side.stopEngine();
    const restarted = await side.send("What is left to check?", [answers[2]], "same");
    return { task, followUp, restarted };
  };
}

const editsOf = ({ replies }: TimedTurn) => replies.find(({ purpose }) => purpose === "edits");
const TASK_MEASURES = {
  "the task": ({ task }) => task.ms,
  "generating its edits": ({ task }) => editsOf(task).afterReasoningMs,
  "a follow-up": ({ followUp }) => followUp.ms,
  "a follow-up after a restart": ({ restarted }) => restarted.ms,
};

/**
 * The sides take turns at each task, and at going first, so that a machine whose speed drifts treats them alike.
 * With `isApart`, one side does all its tasks before the other starts.
 */
export async function timeTasks(commits: Commit[], bench: Bench, { reasoningTokens, speculation, isApart }) {
  const { setup, peer } = bench;
  const tasks = [];
  for (const commit of commits) tasks.push({ commit, run: await scriptTask(commit, bench, reasoningTokens) });
  const sides = [await openProduct(setup), ...(peer ? [await openPeer(setup, peer, speculation)] : [])];
  const results = Object.fromEntries(sides.map(({ name }) => [name, []]));
  console.log(
    `\nWhole tasks with ${reasoningTokens} tokens of reasoning${peer ? `; the peer's speculation is ${speculation}` : ""}`,
  );
  try {
    for (const group of isApart ? sides.map((side) => [side]) : [[...sides]]) {
      for (const side of group) await side.send("Warm up.", READY, "new");
      for (const { commit, run } of tasks) {
        for (const side of group) {
          const turns = await run(side);
          results[side.name].push(turns);
          const times = Object.entries(TASK_MEASURES).map(([name, ms]) => `${name} ${seconds(ms(turns))} s`);
          console.log(`  ${commit.id.slice(0, 7)}, ${side.name}: ${times.join(", ")}`);
        }
        group.reverse();
      }
      if (isApart) await group[0].stopEngine();
    }
  } finally {
    for (const side of sides) await side.close();
  }
  await reportTasks(results, setup);
}

async function reportTasks(results: Record<string, Record<string, TimedTurn>[]>, setup: Setup) {
  const compare = (values: number[][]) => {
    const [ours, theirs] = values;
    const ratios = theirs?.map((value, index) => round(value / ours[index]));
    return {
      ...Object.fromEntries(Object.keys(results).map((name, index) => [name, round(sum(values[index]))])),
      ...(theirs && {
        ratio: ratio(sum(theirs), sum(ours)),
        "least, median, most": `${Math.min(...ratios)}, ${median(ratios)}, ${Math.max(...ratios)}`,
      }),
    };
  };
  const sides = Object.values(results);
  const table = {};
  for (const [name, ms] of Object.entries(TASK_MEASURES))
    table[`${name} (s)`] = compare(sides.map((tasks) => tasks.map((turns) => ms(turns) / 1000)));
  const editTokens = async ({ task }) => (await generatedTokens(editsOf(task), setup)).rest;
  table["tokens of the edits"] = compare(
    await Promise.all(sides.map((tasks) => Promise.all(tasks.map(editTokens)))),
  );
  table["replies"] = compare(sides.map((tasks) => tasks.map(({ task }) => task.replies.length)));
  console.log(`\nThe sums over ${sides[0].length} tasks`);
  console.table(table);

  const turns = (kind: string) =>
    Object.fromEntries(
      Object.entries(results).map(([name, tasks]) => [name, tasks.map((task) => task[kind])]),
    );
  await reportBreakdown("The tasks", turns("task"), setup);
  await reportBreakdown("The follow-ups after a restart", turns("restarted"), setup);
}

/** Times the peer's first reply under each of `names`. Its slot file spares it reading the prompt more than once. */
function trySpeculations(
  { setup, peer }: Bench,
  names: string[],
  turn: (side: Side) => Promise<TimedTurn>,
  msOf = (reply: TimedReply) => reply.generatingMs,
) {
  return using(openPeer(setup, { ...peer, usesSlotFile: true }), async (side) => {
    const times: Record<string, number> = {};
    for (side.speculation of names) {
      const [reply] = (await turn(side)).replies;
      const ms = (times[side.speculation] = msOf(reply));
      const edits = reply.calls ? `, of which ${seconds(reply.afterReasoningMs)} s for edits` : "";
      console.log(
        `  llama-server, ${side.speculation}: ${seconds(ms)} s${edits}; ${reply.decode.length} passes`,
      );
      await side.stopEngine();
    }
    return times;
  });
}

const fastest = (times: Record<string, number>) => Object.keys(times).sort((a, b) => times[a] - times[b])[0];

/** Finds the peer's fastest speculation on a miniature task: some reasoning, then the edits of code that is in the prompt. */
export async function chooseSpeculation(
  commit: Commit,
  bench: Bench,
  reasoningTokens: number,
): Promise<string> {
  console.log("\nChoosing the peer's speculation");
  const files = commit.files.slice(0, 1);
  const calls = batchedCalls({ ...commit, files });
  const code = calls[0][1].edits.map(({ oldText }) => oldText).join("\n");
  const reply: ScriptedReply = {
    purpose: "edits",
    reasoning: await bench.prose(reasoningTokens / TRIAL_SCALE),
    calls,
  };
  const times = await trySpeculations(
    bench,
    Object.keys(speculations(bench.setup)),
    (side) => {
      new Folder(side.workspace).write(files[0].path, files[0].before);
      return side.send(`${commit.subject}\n\n${code}`, [reply, ...READY], "new");
    },
    ({ generatingMs, afterReasoningMs }) =>
      (generatingMs - afterReasoningMs) * TRIAL_SCALE + afterReasoningMs,
  );
  return fastest(times);
}

/** Times the generation of prose, where only a model's drafter can help. `plainModel` is the model without one. */
export async function timeProse(bench: Bench, tokens: number, plainModel?: string) {
  const { setup, peer } = bench;
  console.log(`\nGenerating ${tokens} tokens of prose`);
  const reply: ScriptedReply = { purpose: "answer", reasoning: await bench.prose(tokens), text: "Done." };
  const turn = (side: Side) => side.send("Think it over.", [reply], "new");
  const ours = async (label: string, model: string) => {
    const [{ generatingMs, decode }] = (await using(openProduct({ ...setup, model }), turn)).replies;
    console.log(`  DS4 Code, ${label}: ${seconds(generatingMs)} s, ${decode.length} passes`);
    return generatingMs;
  };
  const { reasoning, rest } = await generatedTokens(reply, setup);
  const row = (ourMs?: number, theirMs?: number) => ({
    ...(ourMs && { "DS4 Code": round((1000 * (reasoning + rest)) / ourMs, 1) }),
    ...(theirMs && { "llama-server": round((1000 * (reasoning + rest)) / theirMs, 1) }),
    ...(ourMs && theirMs && { ratio: ratio(theirMs, ourMs) }),
  });

  const drafting = setup.drafter && (await ours("with the drafter", setup.model));
  const names = Object.keys(speculations(setup)).filter((name) => !name.includes("ngram"));
  const { none, ...times } = peer ? await trySpeculations(bench, names, turn) : {};
  const plain = plainModel && (await ours("without a drafter", plainModel));
  console.log("\nTokens a second");
  console.table({
    ...(drafting && {
      [`with the drafter (${fastest(times) ?? "no peer"})`]: row(drafting, times[fastest(times)]),
    }),
    "without a drafter": row(plain, none),
  });
}

/**
 * Times the first reply of a long session after a restart. Each side has to read the session once. The peer does so on
 * a server that has just started, which is what every restart costs it without a slot file, so that is not run again.
 */
export async function timeLongSession(bench: Bench, tokens: number, speculation: string) {
  const { setup, peer, prose } = bench;
  console.log("\nThe first reply of a long session after a restart");
  // Both system prompts take about this many tokens.
  const past = await prose(tokens - 1400);
  const reply: ScriptedReply = { purpose: "answer", reasoning: "Fine.", text: await prose(ANSWER_TOKENS) };
  const next: ScriptedReply = { ...reply, text: await prose(ANSWER_TOKENS) };
  const measure = async (side: Side) => {
    const report = (label: string, { ms, replies: [{ prefill, generatingMs }] }: TimedTurn) => {
      const { position, tokens } = prefill.at(-1);
      console.log(`  ${side.name}, ${label}: ${seconds(ms)} s, at ${position + tokens} tokens`);
      return { ms, firstTokenMs: ms - generatingMs };
    };
    const unsaved = report("with nothing saved", await side.send(past, [reply], "new"));
    await side.stopEngine();
    return {
      unsaved,
      restored: report("restored", await side.send("What is left to check?", [next], "same")),
    };
  };

  const { restored: ours } = await using(openProduct(setup), measure);
  const theirs =
    peer && (await using(openPeer(setup, { ...peer, usesSlotFile: true }, speculation), measure));
  const row = (times) => ({
    "first token (s)": seconds(times.firstTokenMs),
    [`last of ${ANSWER_TOKENS} (s)`]: seconds(times.ms),
    ...(times !== ours && {
      ratios: `${ratio(times.firstTokenMs, ours.firstTokenMs)}, ${ratio(times.ms, ours.ms)}`,
    }),
  });
  console.table({
    "DS4 Code": row(ours),
    ...(theirs && {
      "pi, as it comes": row(theirs.unsaved),
      "pi, with a script that saves and restores the slot": row(theirs.restored),
    }),
  });
}
