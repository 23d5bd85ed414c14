import type { Codec } from "./codec.ts";

const BOM = "\ufeff";
const ADVICE =
  "The command line edits UTF-8, and UTF-16 with a byte order mark. VS Code goes by files.encoding.";

function codec(encoding: string, label: string, encode: (text: string) => Buffer): Codec {
  return {
    encoding,
    advice: ADVICE,
    decode: (bytes) =>
      Promise.resolve(new TextDecoder(label, { ignoreBOM: encoding === "utf8" }).decode(bytes)),
    encode: (text) => Promise.resolve(encode(text)),
  };
}

const UTF8 = codec("utf8", "utf-8", (text) => Buffer.from(text));
const BY_FIRST_BYTES: Partial<Record<string, Codec>> = {
  efbbbf: codec("utf8bom", "utf-8", (text) => Buffer.from(BOM + text)),
  fffe: codec("utf16le", "utf-16le", (text) => Buffer.from(BOM + text, "utf16le")),
  feff: codec("utf16be", "utf-16be", (text) => Buffer.from(BOM + text, "utf16le").swap16()),
};

/** UTF-8, unless the file begins with a byte order mark that says otherwise. */
export function unicodeCodec(bytes: Buffer | undefined): Codec {
  const mark = bytes?.toString("hex", 0, 3) ?? "";
  return BY_FIRST_BYTES[mark] ?? BY_FIRST_BYTES[mark.slice(0, 4)] ?? UTF8;
}
