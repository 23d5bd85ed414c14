import { crc32 } from "node:zlib";
import { splitLines, withoutEnding } from "./lines.ts";

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const REPEATED = -1;

/** Stands for a line's text in snapshots. */
export function printOf(line: string): number {
  return crc32(line);
}

export function tagOf(print: number): string {
  return LETTERS.charAt(Math.floor(print / 26) % 26) + LETTERS.charAt(print % 26);
}

/** One version of a file. What takes a pass over all of its lines is worked out when first needed. */
export class FileText {
  readonly text: string;
  readonly checksum: number;
  readonly linesWithEndings: readonly string[];
  #places: Map<number, number> | undefined;

  constructor(text: string) {
    this.text = text;
    this.checksum = crc32(text);
    this.linesWithEndings = splitLines(text);
  }

  get lineCount(): number {
    return this.linesWithEndings.length;
  }

  /** The checksum as the model sees it. */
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

  print(index: number): number | undefined {
    const line = this.line(index);
    return line === undefined ? undefined : printOf(line);
  }

  /** Where the line with this print is, if there is exactly one. */
  onlyPlaceOf(print: number): number | undefined {
    const place = (this.#places ??= this.#findPlaces()).get(print);
    return place === REPEATED ? undefined : place;
  }

  #findPlaces(): Map<number, number> {
    const places = new Map<number, number>();
    this.linesWithEndings.forEach((line, index) => {
      const print = printOf(withoutEnding(line));
      places.set(print, places.has(print) ? REPEATED : index);
    });
    return places;
  }
}
