// Saving, restoring and listing sessions, at large sizes.
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { sessionSetup } from "../../extension/agent/session-setup.ts";
import { kvPath } from "../../extension/base/data-files.ts";
import { installationAt } from "../../extension/base/paths.ts";
import { LocalModel } from "../../extension/models/local-model.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { wideModel } from "../tools/models.ts";
import { prefillOf, Terminal, tokenCount } from "../tools/terminal.ts";
import { median, timed } from "./measuring.ts";

const ms = (time: number) => `${Math.round(time)} ms`;
const megabytes = (bytes: number) => `${Math.round(bytes / 1e6)} MB`;

async function listing(count: number) {
  const terminal = await Terminal.open();
  const entries = Array.from({ length: 20 }, (_, index) => ({
    id: `${index}`,
    time: 1,
    role: "user",
    text: "word ".repeat(200),
  }));
  for (let index = 0; index < count; index++) {
    await terminal.store.create(
      { title: `Session ${index}`, folders: ["/project"], ...sessionSetup("tag") },
      entries,
    );
  }
  const times = [];
  for (let round = 0; round < 6; round++) times.push(await timed(() => terminal.store.list()));
  console.log(
    `Listing ${count} sessions: ${ms(median(times.slice(1)))} (${ms(times[0])} once, with no index)`,
  );
  await terminal.close();
}

/** A state of 1 MiB for each token, through the real worker. */
async function state(tokens: number) {
  const path = await wideModel();
  const terminal = await Terminal.open();
  Object.assign(process.env, terminal.env);
  const model = new LocalModel({
    home: terminal.home,
    installation: installationAt(DIST),
    settings: () => ({ path, contextSize: 2560 }),
  });
  const { id } = await terminal.store.create({ title: "Wide", folders: [], ...sessionSetup("tag") });

  /** Resolves with the time until the state was ready for the new tokens. */
  async function ask(session: string, text: string): Promise<number> {
    const began = performance.now();
    let ready;
    const request = {
      session,
      system: text,
      tools: [],
      messages: [{ role: "user", text: "Hi." }],
      thinking: "off",
      headroom: 0,
    };
    await model.reply(
      request,
      ({ type }) => type === "prefill" && (ready ??= performance.now() - began),
      new AbortController().signal,
    );
    model.endTurn(session);
    return ready;
  }
  const status = (field: string) =>
    1024 *
    Number(
      new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${terminal.workerId()}/status`, "utf8"))[1],
    );
  async function extraMemory(work: () => Promise<unknown>): Promise<number> {
    const before = status("VmRSS");
    writeFileSync(`/proc/${terminal.workerId()}/clear_refs`, "5");
    await work();
    return status("VmHWM") - before;
  }

  const text = " word".repeat(tokens - 100);
  await ask(id, text);
  await terminal.store.save(id);
  await ask(id, text);
  let saveMs;
  const saving = await extraMemory(async () => (saveMs = await timed(() => terminal.store.save(id))));
  const { size } = statSync(kvPath(terminal.home, id));

  const [restores, reads] = [[], []];
  let restoring;
  for (let round = 0; round < 3; round++) {
    await ask("", "Something else");
    await terminal.store.save("");
    const before = terminal.passes().length;
    restoring = await extraMemory(async () => restores.push(await ask(id, text)));
    assert.ok(
      tokenCount(prefillOf({ passes: terminal.passes().slice(before) })) < 8,
      "the state was not restored",
    );
    await terminal.store.save(id);
    if (size < 2 ** 31) reads.push(await timed(() => readFile(kvPath(terminal.home, id))));
  }
  const against =
    reads.length > 0
      ? `, ${(median(restores) / median(reads)).toFixed(2)}x the ${ms(median(reads))} to read the file`
      : "";
  console.log(
    `A state of ${megabytes(size)}: saved in ${ms(saveMs)}, restored in ${ms(median(restores))}${against}`,
  );
  console.log(`  Extra memory: ${megabytes(saving)} to save, ${megabytes(restoring)} to restore`);
  await terminal.close();
}

await listing(2000);
await state(480);
await state(2200);
