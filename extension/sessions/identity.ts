import { createHash } from "node:crypto";

export function titleOf(prompt: string): string {
  return prompt.trim().replace(/\s+/g, " ");
}

/** ds4-agent makes its ids in the same way, so an imported session keeps its id. */
export function sessionId(title: string, createdSeconds: number): string {
  const created = Buffer.alloc(8);
  created.writeBigUInt64LE(BigInt(createdSeconds));
  return createHash("sha1").update(title).update(created).digest("hex");
}
