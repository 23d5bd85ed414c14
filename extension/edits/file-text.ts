import { crc32 } from "node:zlib";
import type { Span } from "./lines.ts";
import { indicesOf, splitLines, withoutEnding } from "./lines.ts";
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

interface Analysis {
  readonly scoped: Uint32Array;
  /** By scoped print: the line's index, or `REPEATED`. */
  readonly places: ReadonlyMap<number, number>;
}

/** One version of a file. What takes a pass over all of its lines is worked out when first needed. */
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

  /** Without their endings. A line past the end of the file is empty. */
  linesIn(span: Span): string[] {
    return indicesOf(span).map((index) => this.line(index) ?? "");
  }

  /** Stands for a line's text together with the declarations around it. */
  scopedPrint(index: number): number | undefined {
    return this.#analysed().scoped[index];
  }

  /** Where the line with this scoped print is, if it cannot be taken for another. */
  onlyPlaceOf(scoped: number): number | undefined {
    const place = this.#analysed().places.get(scoped);
    return place === REPEATED ? undefined : place;
  }

  #analysed(): Analysis {
    if (this.#analysis) return this.#analysis;
    const lines = this.lines();
    const prints = Uint32Array.from(lines.map(printOf));
    const scopes = scopesOf(lines, prints);
    const scoped = scopes.map((scope, index) => scopedPrint(scope, prints[index] ?? 0));
    const [byText, places] = [placesOf(prints), placesOf(scoped)];
    // A repeated line is told from its twins only by a block around it that is not itself in doubt.
    scopes.forEach((scope, index) => {
      const print = prints[index] ?? 0;
      if (byText.get(print) !== REPEATED) return;
      const hasTwinBeside = prints[index - 1] === print || prints[index + 1] === print;
      if (scope === 0 || places.get(scope) === REPEATED || hasTwinBeside)
        places.set(scoped[index] ?? 0, REPEATED);
    });
    return (this.#analysis = { scoped, places });
  }
}

function placesOf(prints: Uint32Array): Map<number, number> {
  const places = new Map<number, number>();
  prints.forEach((print, index) => places.set(print, places.has(print) ? REPEATED : index));
  return places;
}
