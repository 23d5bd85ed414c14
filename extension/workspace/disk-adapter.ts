import { mkdir, rename, rm } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { type Codec, decodeFile, encodingByMark } from "./codec.ts";
import { hasBytes, loadFile, storeFile } from "./disk.ts";
import type { FileAdapter, FileState, NewContent } from "./file-adapter.ts";

const BOM = "\ufeff";
const ADVICE =
  "The command line edits UTF-8, and UTF-16 with a byte order mark. VS Code goes by files.encoding.";

const CODECS = [
  unicodeCodec("utf8", "utf-8", (text) => Buffer.from(text)),
  unicodeCodec("utf8bom", "utf-8", (text) => Buffer.from(BOM + text)),
  unicodeCodec("utf16le", "utf-16le", (text) => Buffer.from(BOM + text, "utf16le")),
  unicodeCodec("utf16be", "utf-16be", (text) => Buffer.from(BOM + text, "utf16le").swap16()),
];

/** The files as they are on disk, for front ends that have no editor. */
export class DiskAdapter implements FileAdapter {
  readonly folders: readonly string[];

  constructor(folders: readonly string[]) {
    this.folders = folders;
  }

  async inspect(path: string): Promise<FileState> {
    const disk = await loadFile(path);
    const codec = this.codecFor(path, disk && encodingByMark(disk.bytes));
    const decoded = disk ? await decodeFile(path, disk.bytes, codec) : { text: undefined };
    return { path, ...decoded, isUnsaved: false, codec, disk };
  }

  codecFor(path: string, encoding = "utf8"): Codec {
    const codec = CODECS.find((each) => each.encoding === encoding);
    if (!codec) throw new Error(`${basename(path)} is in ${encoding}. ${ADVICE}`);
    return codec;
  }

  async write({ path, disk }: FileState, content: NewContent | undefined): Promise<boolean> {
    if (content) return storeFile(path, content.bytes, disk?.bytes, content.mode);
    return (await hasBytes(path, disk?.bytes)) && rm(path).then(() => true);
  }

  async move(from: string, to: string): Promise<void> {
    await mkdir(dirname(to), { recursive: true });
    await rename(from, to);
  }

  unsaved(): string[] {
    return [];
  }
}

function unicodeCodec(encoding: string, label: string, encode: (text: string) => Buffer): Codec {
  return {
    encoding,
    advice: ADVICE,
    decode: (bytes) =>
      Promise.resolve(new TextDecoder(label, { ignoreBOM: encoding === "utf8" }).decode(bytes)),
    encode: (text) => Promise.resolve(encode(text)),
  };
}
