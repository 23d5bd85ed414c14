// A saved KV state. It is only a cache, so the format may change with `MAGIC` in any release.
//
//   MAGIC, u32 size of the header, the header as JSON, the tokens, each checkpoint, the state, CRC-32 of it all
import { type FileHandle, open } from "node:fs/promises";
import { crc32 } from "node:zlib";
import * as z from "zod";
import { writeAtomic } from "../../base/write-atomic.ts";

/** A snapshot of the part of the state that truncation cannot restore, taken after `length` tokens. */
export interface Checkpoint {
  readonly length: number;
  /** Whether the user may fork or retry from here. Other checkpoints serve only the current reply. */
  readonly isBranchPoint: boolean;
  readonly state: Uint8Array;
}

export interface KvState {
  readonly tokens: Int32Array;
  readonly checkpoints: readonly Checkpoint[];
  readonly state: Uint8Array<ArrayBuffer>;
}

/** Identifies the model file and the llama.cpp build that produced a state. It is valid for no others. */
export interface KvOrigin {
  readonly model: string;
  readonly build: string;
}

/** Raise this with each new release of llama.cpp too, so that the list of sessions can tell that old files are stale. */
export const KV_FORMAT = "DS4KV002";
const MAGIC = Buffer.from(KV_FORMAT);
const LARGEST_HEADER = 1 << 16;
/** Small enough to checksum without holding up the event loop. */
const CHUNK_BYTES = 4 << 20;

const size = z.int().nonnegative();
const headerSchema = z.object({
  model: z.string(),
  build: z.string(),
  tokenCount: size,
  // `isLandmark` is the stored name of `isBranchPoint`.
  checkpoints: z.array(z.object({ length: size, isLandmark: z.boolean(), size })),
  stateSize: size,
});
export type KvHeader = z.infer<typeof headerSchema>;

/** Writes atomically but does not sync: the checksum reveals a file that a power cut has damaged. */
export async function writeKvFile(
  path: string,
  origin: KvOrigin,
  { tokens, checkpoints, state }: KvState,
): Promise<void> {
  const header: KvHeader = {
    ...origin,
    tokenCount: tokens.length,
    checkpoints: checkpoints.map(({ length, isBranchPoint, state }) => ({
      length,
      isLandmark: isBranchPoint,
      size: state.length,
    })),
    stateSize: state.length,
  };
  const json = Buffer.from(JSON.stringify(header));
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

/** Reads a KV file in order (header, tokens, states), so that a caller can stop before the large part. */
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

  /** Reads the rest of the file, and verifies the checksum. Call it after `tokens`. */
  async states(header: KvHeader): Promise<Omit<KvState, "tokens">> {
    const checkpoints = [];
    for (const { length, isLandmark, size } of header.checkpoints)
      checkpoints.push({ length, isBranchPoint: isLandmark, state: await this.#read(size) });
    const state = await this.#read(header.stateSize);
    const checksum = this.#checksum;
    if ((await this.#readU32()) !== checksum) throw new Error("its checksum is wrong");
    return { checkpoints, state };
  }

  async #header(): Promise<KvHeader> {
    if (!MAGIC.equals(await this.#read(MAGIC.length))) throw new Error("it is not in this release's format");
    const json = await this.#read(Math.min(await this.#readU32(), LARGEST_HEADER));
    let header: KvHeader;
    try {
      header = headerSchema.parse(JSON.parse(Buffer.from(json).toString()));
    } catch (cause) {
      throw new Error("its header is damaged", { cause });
    }
    if (header.stateSize > (await this.#file.stat()).size) throw new Error("it is cut short");
    return header;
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
