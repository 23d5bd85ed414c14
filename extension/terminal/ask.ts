import { createInterface } from "node:readline/promises";

/** Whether the user says yes. Without a terminal to ask at, the answer is no. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  process.stderr.write(`${question} [y/N] `);
  for await (const answer of lines) {
    lines.close();
    return /^y(es)?$/i.test(answer.trim());
  }
  return false;
}
