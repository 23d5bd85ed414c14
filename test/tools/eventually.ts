import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/** Tries an assertion until it holds. */
export async function eventually(check: () => unknown, patienceMs = 30_000): Promise<void> {
  const end = Date.now() + patienceMs;
  for (;;) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > end) throw error;
    }
    await sleep(25);
  }
}

/** Waits for `actual` to give what is expected. */
export function becomes(actual: () => unknown, expected: unknown): Promise<void> {
  return eventually(async () => assert.deepEqual(await actual(), expected));
}
