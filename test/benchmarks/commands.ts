// What the sandbox and undo add to each command, through the controller, in a small and a large repository.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { Headless } from "../tools/headless.ts";
import { calls, says } from "../tools/scripted-server.ts";
import { median, round, timed } from "./measuring.ts";

const RUNS = 15;
const COMMANDS = { "changes nothing": () => "true", "edits a file": (run) => `echo ${run} >> p0/m0/f0.ts` };

/** Resolves with the time from a call's start to its result in the journal. */
async function timeCommand(product, command) {
  let began, ms;
  const listener = product.host.onAgentEvent(({ event }) => {
    if (event.type === "running") began = performance.now();
    if (event.message?.role !== "tool") return;
    ms = performance.now() - began;
    assert.equal(event.message.text, "[exit 0]");
  });
  await product.enter("Run it.", calls(["bash", { command }]), says("Done."));
  listener.dispose();
  assert.ok(ms);
  return ms;
}

const rows = [];
for (const count of [100, 100_000]) {
  const product = await Headless.open({
    ".env": "API_KEY=hunter2-value\n",
    ".gitignore": ".env\n",
    "package.json": "{}",
  });
  for (let file = 0; file < count; file++)
    product.write(
      `p${Math.floor(file / 2000)}/m${Math.floor(file / 20) % 100}/f${file % 20}.ts`,
      `export const x = ${file};\n`.repeat(40),
    );
  execFileSync("git", ["init", "-q"], { cwd: product.folder });
  execFileSync("git", ["add", "-A"], { cwd: product.folder });
  // Files that were written a moment ago have to be read each time, and the disk is still busy with them.
  execFileSync("sync");
  await sleep(3000);

  const row = { files: count, "very first": round(await timeCommand(product, "true"), 0) };
  await product.reload();
  row["first of a window"] = round(await timeCommand(product, "true"), 0);
  for (const [kind, command] of Object.entries(COMMANDS)) {
    const added = [];
    for (let run = 0; run < RUNS; run++) {
      const plain = await timed(() => spawnSync("bash", ["-c", command(run)], { cwd: product.folder }));
      added.push((await timeCommand(product, command(run))) - plain);
    }
    row[kind] = `${round(median(added), 0)} (at most ${round(Math.max(...added), 0)})`;
  }
  rows.push(row);
  await product.close();
}
console.log(`Milliseconds added to a command; medians of ${RUNS}`);
console.table(rows);
