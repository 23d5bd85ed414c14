// Every kind of rollback, each against a run that never saw the dropped tokens.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { KvSequence } from "../../extension/worker/kv-sequence.ts";
import type { LoadedModel } from "../../extension/worker/load.ts";
import { someTokens } from "./engine.ts";

type Run = (sequence: KvSequence, model: LoadedModel) => Promise<void>;

/** Long enough for V4's ring of attention cells to wrap. */
const START = someTokens(811, 1);
const KEPT = someTokens(3, 2);
const NEXT = someTokens(70, 3);
const joined = (...parts: Int32Array[]) => Int32Array.from(parts.flatMap((part) => [...part]));

/** A pass of the same shape on both sides, since the shape changes the rounding. */
const draftAndDrop =
  (seed: number, dropped: number): Run =>
  async (sequence, { rollbackLimit }) => {
    const kept = KEPT.subarray(0, rollbackLimit + 1 - dropped);
    await sequence.evaluate(joined(kept, someTokens(dropped, seed)), dropped + 1);
    sequence.dropLast(dropped);
  };

const dropEachLength =
  (seed: number): Run =>
  async (sequence, model) => {
    for (let dropped = 1; dropped <= model.rollbackLimit; dropped++)
      await draftAndDrop(seed + dropped, dropped)(sequence, model);
  };

const saveAndRestore: Run = async (sequence, { engine }) => {
  const saved = await sequence.export();
  await engine.clear();
  await engine.evaluate(someTokens(100, 9), 0);
  await sequence.import(saved);
};

const wanderAndRewind: Run = async (sequence) => {
  const { tokens } = await sequence.export();
  await sequence.checkpoint();
  await sequence.evaluate(someTokens(400, 4), 1);
  for (const token of someTokens(5, 5)) await sequence.evaluate(Int32Array.of(token), 1);
  await sequence.rewindFor(joined(tokens, NEXT));
  assert.equal(sequence.length, tokens.length);
};

const nothing: Run = () => Promise.resolve();
const dropThree = draftAndDrop(7, 3);
const inTurn =
  (...runs: Run[]): Run =>
  async (sequence, model) => {
    for (const run of runs) await run(sequence, model);
  };

/** For each kind, the run with the rollback and the run to compare it with. */
export const ROLLBACKS: Record<string, readonly [Run, Run]> = {
  "dropping a draft of one token": [draftAndDrop(6, 1), draftAndDrop(7, 1)],
  "dropping the longest draft": [
    (sequence, model) => draftAndDrop(6, model.rollbackLimit)(sequence, model),
    (sequence, model) => draftAndDrop(7, model.rollbackLimit)(sequence, model),
  ],
  "dropping drafts in pass after pass": [dropEachLength(0), dropEachLength(10)],
  "rewinding 405 tokens": [wanderAndRewind, nothing],
  "rewinding to just after a dropped draft": [inTurn(draftAndDrop(6, 3), wanderAndRewind), dropThree],
  "saving and restoring": [saveAndRestore, nothing],
  "saving and restoring just after a dropped draft": [inTurn(draftAndDrop(6, 3), saveAndRestore), dropThree],
  "rewinding after a restore": [
    async (sequence, model) => {
      await sequence.checkpoint(true);
      await sequence.evaluate(someTokens(200, 4), 1);
      await saveAndRestore(sequence, model);
      await sequence.rewindFor(joined(START, NEXT));
    },
    nothing,
  ],
  "a Stop in the middle of a pass": [
    async (sequence) => {
      const stop = new AbortController();
      await sequence.checkpoint();
      const pass = sequence.evaluate(someTokens(500, 4), 1, stop.signal);
      await sleep(3);
      stop.abort();
      await pass;
      await sequence.rewindFor(joined(START, NEXT));
    },
    nothing,
  ],
};

/** The logits after a common start, `run`, and a common continuation. */
export async function logitsAfter(model: LoadedModel, run: Run, next = NEXT): Promise<Float32Array> {
  await model.engine.clear();
  const sequence = new KvSequence(model.engine, model.batchSize);
  const append = async (more: Int32Array) => {
    const tokens = joined((await sequence.export()).tokens, more);
    const { signal } = new AbortController();
    await sequence.prefill({
      tokens,
      until: tokens.length,
      branchPoints: [],
      signal,
      onPass: () => undefined,
    });
  };
  await append(START);
  await run(sequence, model);
  await append(next);
  await sequence.evaluate(KEPT.subarray(0, 1), 1);
  return model.engine.logits(0);
}

/** What the model's drafter gives after `run` and two more tokens, for a few tokens that could have been sampled. */
export async function draftsAfter(model: LoadedModel, run: Run): Promise<number[]> {
  await logitsAfter(model, run, NEXT.subarray(0, 1));
  const drafts = [];
  for (const last of someTokens(8, 8))
    drafts.push(...(await model.engine.draft(last, model.engine.longestDraft)));
  return drafts;
}

export function largestDifference(a: Float32Array, b: Float32Array): number {
  return a.reduce((most, value, index) => Math.max(most, Math.abs(value - (b[index] ?? NaN))), 0);
}
