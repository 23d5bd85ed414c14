// Runs a commit's calls through our real tools, with no model.
import assert from "node:assert/strict";
import { mergeSpans } from "../../../extension/edits/lines.ts";
import { anchor } from "../../tools/caller.ts";
import { Scratch } from "../../tools/scratch.ts";
import { type Call, readCalls, searchQuery } from "./calls.ts";
import { checkOutParent, type Commit, linesOf } from "./commits.ts";

/** Sets `foundBySearch` for each file of which our search shows every changed line, and the one on each side. */
export async function withSearchResults(commit: Commit): Promise<Commit> {
  const scratch = new Scratch();
  checkOutParent(commit, scratch.folder);
  const result = await scratch
    .caller()
    .must("search", { query: searchQuery(commit) })
    .finally(() => scratch.remove());
  const files = commit.files.map((file) => {
    const shown = linesOf(file.before).map((line, index) =>
      result.includes(`\n${anchor(index + 1, line)} ${line}`),
    );
    const isEnough = file.hunks.every(({ start, end }) =>
      shown.slice(Math.max(0, start - 1), end + 1).every(Boolean),
    );
    const spans = shown.flatMap((isShown, start) => (isShown ? [{ start, end: start + 1 }] : []));
    return isEnough ? { ...file, foundBySearch: mergeSpans(spans) } : file;
  });
  return { ...commit, files };
}

/** Fails unless the reads and then `edits` leave the files as they are after the commit. */
export async function assertReproduces(commit: Commit, edits: Call[]): Promise<void> {
  const scratch = new Scratch();
  try {
    for (const { path, before } of commit.files) if (before !== "") scratch.write(path, before);
    const caller = scratch.caller();
    for (const call of [...readCalls(commit), ...edits]) await caller.must(...call);
    for (const { path, after } of commit.files) assert.equal(scratch.read(path), after, `${path} differs`);
  } finally {
    scratch.remove();
  }
}
