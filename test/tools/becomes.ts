import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits for `actual` to give what is expected. */
export async function becomes(actual: () => unknown, expected: unknown): Promise<void> {
  for (const deadline = Date.now() + 25_000; ; await sleep(20)) {
    try {
      assert.deepEqual(await actual(), expected);
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
