// A saved KV state. It is only a cache, so the format may change with `MAGIC` in any release.
//
//   MAGIC, u32 size of the header, the header as JSON, the tokens, each checkpoint, the state, CRC-32 of it all
import type { FileHandle } from "node:fs/promises";
import { open } from "node:fs/promises";
import { crc32 } from "node:zlib";
import * as z from "zod";
import { writeAtomic } from "../base/write-atomic.ts";

export interface KvState {
  readonly tokens: Int32Array;
  readonly checkpoints: readonly { length: number; isLandmark: boolean; state: Uint8Array }[];
  readonly state: Uint8Array<ArrayBuffer>;
}

/** A state suits only the weights and the kernels that made it. */
export interface KvMaker {
  readonly model: string;
  readonly build: string;
}

/** To be raised with each new release of llama.cpp too, so that the list knows such files to be of no use. */
export const KV_FORMAT = "DS4KV001";
const MAGIC = Buffer.from(KV_FORMAT);
const LARGEST_HEADER = 1 << 16;
/** Small enough to checksum without holding up the event loop. */
const CHUNK_BYTES = 4 << 20;

const size = z.int().nonnegative();
const header = z.object({
  model: z.string(),
  build: z.string(),
  tokenCount: size,
  checkpoints: z.array(z.object({ length: size, isLandmark: z.boolean(), size })),
  stateSize: size,
});
export type KvHeader = z.infer<typeof header>;

/** The file appears whole or not at all. It is not synced: after a power cut, its checksum tells. */
export async function writeKvFile(
  path: string,
  maker: KvMaker,
  { tokens, checkpoints, state }: KvState,
): Promise<void> {
  const described: KvHeader = {
    ...maker,
    tokenCount: tokens.length,
    checkpoints: checkpoints.map(({ state, ...rest }) => ({ ...rest, size: state.length })),
    stateSize: state.length,
  };
  const json = Buffer.from(JSON.stringify(described));
  const sections = [
    MAGIC,
    u32(json.length),
    json,
    bytesOf(tokens),
    ...checkpoints.map(({ state }) => state),
    state,
  ];

  await writeAtomic(path, async (file) => {
    let checksum = 0;
    for (const chunk of sections.flatMap(chunksOf)) {
      const written = file.writeFile(chunk);
      checksum = crc32(chunk, checksum);
      await written;
    }
    await file.writeFile(u32(checksum));
  });
}

/** Reads a file from its start, and only as far as it is asked to. */
export class KvReader {
  readonly #file: FileHandle;
  #checksum = 0;

  static async open<Result>(
    path: string,
    use: (reader: KvReader, header: KvHeader) => Promise<Result> | Result,
  ): Promise<Result> {
    const file = await open(path);
    try {
      const reader = new KvReader(file);
      return await use(reader, await reader.#header());
    } finally {
      await file.close();
    }
  }

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  async tokens({ tokenCount }: KvHeader): Promise<Int32Array> {
    return new Int32Array((await this.#read(tokenCount * Int32Array.BYTES_PER_ELEMENT)).buffer);
  }

  /** What follows the tokens, once the whole file has proved sound. */
  async states(described: KvHeader): Promise<Omit<KvState, "tokens">> {
    const checkpoints = [];
    for (const { size, ...rest } of described.checkpoints)
      checkpoints.push({ ...rest, state: await this.#read(size) });
    const state = await this.#read(described.stateSize);
    const checksum = this.#checksum;
    if ((await this.#readU32()) !== checksum) throw new Error("its checksum is wrong");
    return { checkpoints, state };
  }

  async #header(): Promise<KvHeader> {
    if (!MAGIC.equals(await this.#read(MAGIC.length))) throw new Error("it is not in this release's format");
    const json = await this.#read(Math.min(await this.#readU32(), LARGEST_HEADER));
    let described: KvHeader;
    try {
      described = header.parse(JSON.parse(Buffer.from(json).toString()));
    } catch (cause) {
      throw new Error("its header is damaged", { cause });
    }
    if (described.stateSize > (await this.#file.stat()).size) throw new Error("it is cut short");
    return described;
  }

  async #readU32(): Promise<number> {
    return Buffer.from(await this.#read(4)).readUInt32LE();
  }

  async #read(size: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(size);
    let previous: Uint8Array | undefined;
    for (const chunk of chunksOf(bytes)) {
      const reading = this.#file.read(chunk);
      if (previous) this.#checksum = crc32(previous, this.#checksum);
      if ((await reading).bytesRead < chunk.length) throw new Error("it is cut short");
      previous = chunk;
    }
    if (previous) this.#checksum = crc32(previous, this.#checksum);
    return bytes;
  }
}

function chunksOf(bytes: Uint8Array): Uint8Array[] {
  const count = Math.ceil(bytes.length / CHUNK_BYTES);
  return Array.from({ length: count }, (_, index) =>
    bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
  );
}

function bytesOf(numbers: Int32Array): Uint8Array {
  return new Uint8Array(numbers.buffer, numbers.byteOffset, numbers.byteLength);
}

function u32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}
