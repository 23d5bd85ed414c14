const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");

/** Files as people save them. Each entry gives the bytes of such a file whose first line is `first`. */
export const SAVED_FILES: Record<string, (first: string) => Buffer> = {
  "CRLF line ends": (first) => Buffer.from(`${first}\r\nzwei\r\n`),
  "CR line ends": (first) => Buffer.from(`${first}\rzwei\r`),
  "mixed line ends": (first) => Buffer.from(`${first}\r\nzwei\ndrei\r\nvier\n`),
  "no final newline": (first) => Buffer.from(`${first}\nzwei`),
  "trailing blanks": (first) => Buffer.from(`${first}\nzwei \t\n\n\n`),
  "other scripts": (first) => Buffer.from(`${first}\n日本語 שלום e\u0301 😀\f\n`),
  "a UTF-8 byte order mark": (first) => Buffer.from(`\ufeff${first}\r\nzwölf\r\n`),
  "UTF-16 LE": (first) => utf16(`${first}\r\nzwölf 😀\r\n`),
  "UTF-16 BE": (first) => utf16(`${first}\r\nzwölf 😀\r\n`).swap16(),
};

/** Its second line is 日本語. */
export function shiftJisFile(first: string): Buffer {
  return Buffer.concat([Buffer.from(`${first}\r\n`), Buffer.from("93fa967b8cea0d0a", "hex")]);
}
