// The lines of one version of a file, with the hashes by which they are recognized in other versions.
import { crc32 } from "node:zlib";
import { indicesOf, type Span, splitLines, withoutEnding } from "./lines.ts";
import { scopedHash, scopesOf } from "./scopes.ts";

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const ABSENT = -1;
const REPEATED = -2;

export function hashLine(line: string): number {
  return crc32(line);
}

/** Returns the two letters that follow a line's number in `tag` mode. */
export function tagOf(hash: number): string {
  return LETTERS.charAt(Math.floor(hash / 26) % 26) + LETTERS.charAt(hash % 26);
}

interface Analysis {
  readonly scoped: Uint32Array;
  readonly byScopedHash: LineIndex;
}

export class FileText {
  readonly text: string;
  readonly checksum: number;
  readonly linesWithEndings: readonly string[];
  #analysis: Analysis | undefined;

  constructor(text: string) {
    this.text = text;
    this.checksum = crc32(text);
    this.linesWithEndings = splitLines(text);
  }

  get lineCount(): number {
    return this.linesWithEndings.length;
  }

  /** The checksum as it is shown to the model in `crc` mode. */
  get crc(): string {
    return this.checksum.toString(16).padStart(8, "0");
  }

  lines(): string[] {
    return this.linesWithEndings.map(withoutEnding);
  }

  line(index: number): string | undefined {
    const line = this.linesWithEndings[index];
    return line === undefined ? undefined : withoutEnding(line);
  }

  hash(index: number): number | undefined {
    const line = this.line(index);
    return line === undefined ? undefined : hashLine(line);
  }

  /** Returns the lines without their endings. A line past the end of the file is empty. */
  linesIn(span: Span): string[] {
    return indicesOf(span).map((index) => this.line(index) ?? "");
  }

  hasLine(pattern: RegExp): boolean {
    return this.lines().some((line) => pattern.test(line));
  }

  /** Returns a hash of a line's text together with the declarations around it. */
  scopedHash(index: number): number | undefined {
    return this.#analysed().scoped[index];
  }

  /** Returns the index of the line with this scoped hash, unless there is none or it could be mistaken for another. */
  uniqueLineWith(scoped: number): number | undefined {
    const index = this.#analysed().byScopedHash.get(scoped);
    return index < 0 ? undefined : index;
  }

  /** This takes a pass over the whole file, so it is done on first use. */
  #analysed(): Analysis {
    if (this.#analysis) return this.#analysis;
    const lines = this.lines();
    const hashes = new Uint32Array(lines.map(hashLine));
    const scopes = scopesOf(lines, hashes);
    const scoped = scopes.map((scope, index) => scopedHash(scope, hashes[index] ?? 0));
    const [byText, byScopedHash] = [new LineIndex(hashes), new LineIndex(scoped)];
    // A line whose text is repeated counts as unique only inside a unique block, and with no copy right beside it.
    scopes.forEach((scope, index) => {
      const hash = hashes[index] ?? 0;
      if (byText.get(hash) !== REPEATED) return;
      const hasTwinBeside = hashes[index - 1] === hash || hashes[index + 1] === hash;
      if (scope === 0 || byScopedHash.get(scope) === REPEATED || hasTwinBeside)
        byScopedHash.markRepeated(scoped[index] ?? 0);
    });
    return (this.#analysis = { scoped, byScopedHash });
  }
}

/** A hash table from a line's hash to its index. With a `Map`, filling it is the slowest step of an edit to a long file. */
class LineIndex {
  readonly #hashes: Uint32Array;
  readonly #indices: Int32Array;

  constructor(hashes: Uint32Array) {
    this.#hashes = new Uint32Array(2 * hashes.length + 1);
    this.#indices = new Int32Array(this.#hashes.length).fill(ABSENT);
    hashes.forEach((hash, index) => {
      const slot = this.#slotOf(hash);
      this.#hashes[slot] = hash;
      this.#indices[slot] = this.#indices[slot] === ABSENT ? index : REPEATED;
    });
  }

  /** Returns the line's index, `ABSENT` or `REPEATED`. */
  get(hash: number): number {
    return this.#indices[this.#slotOf(hash)] ?? ABSENT;
  }

  markRepeated(hash: number): void {
    this.#indices[this.#slotOf(hash)] = REPEATED;
  }

  #slotOf(hash: number): number {
    const size = this.#hashes.length;
    let slot = (hash >>> 1) % size;
    while (this.#indices[slot] !== ABSENT && this.#hashes[slot] !== hash) slot = (slot + 1) % size;
    return slot;
  }
}
