// What can be told about a GGUF file without the addon. A large model is split into numbered files, its shards.
import { createHash } from "node:crypto";
import { open, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { hasCode, messageOf } from "../../base/errors.ts";

const HEAD_BYTES = 1 << 20;

/**
 * Returns a hash of a model file's size, modification time and first bytes, which stays the same if it is moved.
 * Throws an error for the user if the path is not a readable GGUF file.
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

const MODEL_FILE = /^(.*?)(?:-(\d{5})-of-(\d{5}))?\.gguf$/i;

/** A file's name without `.gguf` or the number of a shard. */
export function modelName(path: string): string {
  return MODEL_FILE.exec(basename(path))?.[1] ?? basename(path);
}

/** All the files of the model that `path` is part of. The first is the one to load. */
export function shardsOf(path: string): string[] {
  const [, stem, , count] = MODEL_FILE.exec(path) ?? [];
  if (!count) return [path];
  const number = (index: number) => String(index + 1).padStart(5, "0");
  return Array.from(
    { length: Number(count) },
    (_, index) => `${stem ?? ""}-${number(index)}-of-${count}.gguf`,
  );
}

export function firstShard(path: string): string {
  return shardsOf(path)[0] ?? path;
}

/** DSpark was trained for the 0731 checkpoint of V4 Flash, and serves every quantization of it. */
export const V4_FLASH_DRAFTER = "dspark-DeepSeek-V4-Flash-0731-Q8_0";
const CATALOGUE_V4_FLASH = /^DeepSeek-V4-Flash-.+-chat-v2-imatrix-0731$/;

/**
 * Finds a model's separate drafter in the model's folder. It is `dspark-NAME.gguf` for `NAME.gguf`, or the
 * published file for a model of the catalogue. An MTP head is part of the model's file, and is not found here.
 */
export async function drafterOf(modelPath: string): Promise<string | undefined> {
  const name = modelName(modelPath);
  for (const drafter of [`dspark-${name}`, ...(CATALOGUE_V4_FLASH.test(name) ? [V4_FLASH_DRAFTER] : [])]) {
    const path = join(dirname(modelPath), `${drafter}.gguf`);
    if ((await stat(path).catch(() => undefined))?.isFile()) return path;
  }
  return undefined;
}
