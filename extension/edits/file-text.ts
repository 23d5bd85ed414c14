import { crc32 } from "node:zlib";
import { splitLines, withoutEnding } from "./lines.ts";
import { scopedPrint, scopesOf } from "./scopes.ts";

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
  #scopedPrints: Uint32Array | undefined;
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

  /** Stands for a line's text together with the declarations around it. */
  scopedPrint(index: number): number | undefined {
    return this.#allScopedPrints()[index];
  }

  /** Where the line with this scoped print is, if there is exactly one. */
  onlyPlaceOf(scoped: number): number | undefined {
    const place = (this.#places ??= this.#findPlaces()).get(scoped);
    return place === REPEATED ? undefined : place;
  }

  #allScopedPrints(): Uint32Array {
    if (this.#scopedPrints) return this.#scopedPrints;
    const lines = this.lines();
    const prints = Uint32Array.from(lines, printOf);
    const scopes = scopesOf(lines, prints);
    return (this.#scopedPrints = scopes.map((scope, index) => scopedPrint(scope, prints[index] ?? 0)));
  }

  #findPlaces(): Map<number, number> {
    const places = new Map<number, number>();
    this.#allScopedPrints().forEach((scoped, index) =>
      places.set(scoped, places.has(scoped) ? REPEATED : index),
    );
    return places;
  }
}
