import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

/** Runs synchronous work on each item, and lets the event loop turn in between. An array may grow meanwhile. */
export async function forEachInSlices<Item>(
  items: Iterable<Item>,
  work: (item: Item) => void,
): Promise<void> {
  let deadline = performance.now() + SLICE_MS;
  for (const item of items) {
    work(item);
    if (performance.now() < deadline) continue;
    await setImmediate();
    deadline = performance.now() + SLICE_MS;
  }
}
