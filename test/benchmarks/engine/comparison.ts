// Times our engine beside llama.cpp and another llama-bench, in turns, and prints the table.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { llamaBench } from "../../tools/llama-programs.ts";
import { median, round } from "../measuring.ts";
import { llamaBenchAt, OurEngine } from "./contenders.ts";
import { type Contender, type Workload, WORKLOADS } from "./workloads.ts";

interface Comparison {
  readonly model: string;
  readonly threads: number;
  readonly peer?: string;
  readonly rounds?: number;
}

export async function compare(names: string[], { model, threads, peer, rounds }: Comparison): Promise<void> {
  const others = {
    "llama.cpp": llamaBenchAt(await llamaBench(), model, threads, true),
    ...(peer && { peer: llamaBenchAt(peer, model, threads, false) }),
  };
  const ours = await OurEngine.open(model);
  const table = {};
  try {
    for (const name of names) {
      const workload = WORKLOADS[name];
      const results = [];
      while (results.length < (rounds ?? workload.rounds)) {
        const systemPrompt = await ours.warmUp();
        // Our short pass starts from nothing too. Under load, reading the context would take longer than the test.
        const depth = workload.kind === "pass" || workload.busyProcesses ? 0 : systemPrompt;
        results.push(await timeInTurn({ "DS4 Code": ours.time, ...others }, workload, depth));
        console.log(name, results.at(-1));
      }
      table[name] = rowOf(results, Object.keys(others));
    }
  } finally {
    await ours.close();
  }
  console.log("Tokens a second, and how many times as fast we are. Each is the median of its rounds.");
  console.table(table);
  console.log("We prefill and decode after our system prompt. The others start as deep, except under load.");
  if (peer) console.log("A peer without --n-depth prefills from an empty context.");
  if (peer && names.includes("pass-4"))
    console.log("In pass-4 the peer computes logits for one token, and the others for all four.");
}

async function timeInTurn(contenders: Record<string, Contender>, workload: Workload, depth: number) {
  const stopBusy = await startBusyProcesses(workload.busyProcesses ?? 0);
  try {
    const speeds: Record<string, number> = {};
    for (const [name, time] of Object.entries(contenders))
      speeds[name] = round(median((await time(workload, depth)).slice(workload.repetitions > 1 ? 1 : 0)));
    return speeds;
  } finally {
    stopBusy();
  }
}

function rowOf(results: Record<string, number>[], others: string[]): Record<string, number> {
  const typical = (of: (speeds: Record<string, number>) => number) => {
    const values = results.map(of);
    // Of an even number of rounds, this is the mean of the middle two.
    return round((median(values) - median(values.map((value) => -value))) / 2);
  };
  const row = { "DS4 Code": typical((speeds) => speeds["DS4 Code"]) };
  for (const name of others) {
    row[name] = typical((speeds) => speeds[name]);
    row[`x ${name}`] = typical((speeds) => speeds["DS4 Code"] / speeds[name]);
  }
  return row;
}

/** Spins until its parent has gone, so that a benchmark which is killed leaves nothing behind. */
const BUSY_LOOP = `console.log(); const parent = process.ppid; while (process.ppid === parent) for (let i = 0; i < 1e7; i++);`;

/** Resolves, once they all spin, with a function that ends them. */
async function startBusyProcesses(count: number): Promise<() => void> {
  const children = Array.from({ length: count }, () => spawn(process.execPath, ["-e", BUSY_LOOP]));
  await Promise.all(children.map((child) => once(child.stdout, "data")));
  return () => children.forEach((child) => child.kill());
}
