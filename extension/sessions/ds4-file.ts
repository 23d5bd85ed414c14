// ds4-agent's session file, little-endian: a header, the transcript, its engine's state, and perhaps a title.
import { type FileHandle, open } from "node:fs/promises";

export interface Ds4File {
  readonly title?: string;
  /** Unix seconds. */
  readonly created: number;
  readonly lastUsed: number;
  /** With control tokens spelled out. */
  readonly transcript: string;
}

const MAGIC = "KVC";
const VERSION = 1;
const HAS_TITLE = 8;
const OFFSETS = { version: 3, flags: 6, created: 24, lastUsed: 32, payloadBytes: 40, transcript: 48 };
/** Ten times what a context of a million tokens holds. */
const LONGEST_TEXT = 64 << 20;
const LATEST_TIME = 2 ** 40;

/** Skips the KV state, which suits only ds4's own engine. An error's message completes "cannot be imported: …". */
export async function readDs4File(path: string): Promise<Ds4File> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const header = await read(file, 0, Math.min(size, OFFSETS.transcript), size);
    if (header.toString("latin1", 0, MAGIC.length) !== MAGIC)
      throw new Error("it is not a ds4-agent session");
    if (header.length < OFFSETS.transcript) throw new Error("it is cut short");
    if (header[OFFSETS.version] !== VERSION)
      throw new Error(`its format is version ${String(header[OFFSETS.version])}, not ${VERSION}`);

    const long = (at: number) => Number(header.readBigUInt64LE(at));
    const [created, lastUsed] = [long(OFFSETS.created), long(OFFSETS.lastUsed)];
    if (Math.max(created, lastUsed) > LATEST_TIME) throw new Error("its header is damaged");
    const transcript = await readText(file, OFFSETS.transcript, size);
    const hasTitle = (header.readUInt8(OFFSETS.flags) & HAS_TITLE) !== 0;
    const title = hasTitle
      ? await readText(file, transcript.end + long(OFFSETS.payloadBytes), size)
      : undefined;
    return { title: title?.text, created, lastUsed, transcript: transcript.text };
  } finally {
    await file.close();
  }
}

async function readText(file: FileHandle, at: number, size: number): Promise<{ text: string; end: number }> {
  const length = (await read(file, at, 4, size)).readUInt32LE();
  return { text: (await read(file, at + 4, length, size)).toString(), end: at + 4 + length };
}

async function read(file: FileHandle, position: number, length: number, size: number): Promise<Buffer> {
  if (position + length > size) throw new Error("it is cut short");
  if (length > LONGEST_TEXT) throw new Error(`its text is longer than ${LONGEST_TEXT >> 20} MB`);
  return (await file.read({ buffer: Buffer.alloc(length), position })).buffer;
}
