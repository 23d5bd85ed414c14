import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { hasCode, messageOf } from "../base/errors.ts";

const HEAD_BYTES = 1 << 20;

/**
 * Tells one model file from another, wherever it has been moved to, without reading its gigabytes.
 * Fails with a message that says what is wrong with the path.
 */
export async function identifyModel(path: string): Promise<string> {
  if (!path) throw new Error("No model is chosen yet. Choose a GGUF file.");
  const { size, mtimeMs, head } = await readHead(path).catch((cause: unknown) => {
    throw new Error(`The model file ${path} ${whyUnreadable(cause)}.`, { cause });
  });
  if (head.toString("latin1", 0, 4) !== "GGUF") {
    throw new Error(`The model file ${path} is ${size === 0 ? "empty" : "not a GGUF file"}.`);
  }
  return createHash("sha256").update(`${size} ${mtimeMs}`).update(head).digest("hex").slice(0, 32);
}

async function readHead(path: string): Promise<{ size: number; mtimeMs: number; head: Buffer }> {
  const file = await open(path);
  try {
    const { size, mtimeMs } = await file.stat();
    const { buffer, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES));
    return { size, mtimeMs, head: buffer.subarray(0, bytesRead) };
  } finally {
    await file.close();
  }
}

function whyUnreadable(error: unknown): string {
  if (hasCode(error, "ENOENT", "ENOTDIR")) return "does not exist";
  return hasCode(error, "EISDIR") ? "is a folder" : `cannot be read: ${messageOf(error)}`;
}
