import type { FileText } from "../../edits/file-text.ts";
import { indicesOf, mergeSpans, type Span, widenSpan } from "../../edits/lines.ts";
import { type Listing, listingHeading, type ListingLimits, listLines } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { type ShownLines, shownRecord } from "../../edits/shown-lines.ts";
import type { MatchesDetails } from "../../sessions/tool-details.ts";
import type { ToolResult } from "../tool.ts";

/** A file, and the indices of its lines that match. */
export interface FileMatches {
  readonly path: string;
  readonly label: string;
  readonly file: FileText;
  readonly matches: number[];
  /** Further lines to list. */
  context?: Span[];
  /** Remarks to put above some of the listed lines, by their index. */
  headings?: Map<number, string>;
}

/** Builds the result of a tool that lists matching lines from several files, with anchors that an edit can use. */
export class Excerpts {
  text = "";
  readonly #shown: ShownLines[] = [];
  readonly #details: MatchesDetails = { kind: "matches", count: 0, files: [] };

  addText(...rows: string[]): void {
    this.text = [this.text, ...rows].filter(Boolean).join("\n");
  }

  /** Adds the file's name, and its matching lines with `around` lines of context on each side. */
  addFile(
    { path, label, file, matches, context = [], headings }: FileMatches,
    around: number,
    mode: EditMode,
    limits: ListingLimits,
  ): Listing {
    const spans = mergeSpans([
      ...matches.map((line) => widenSpan({ start: line, end: line + 1 }, around, file.lineCount)),
      ...context,
    ]);
    const listing = listLines(file, spans, mode, limits);
    const rows = listing.text.split("\n");
    this.addText(listingHeading(label, file, mode));
    const listed = spans.flatMap(indicesOf).filter((index) => index < listing.next);
    const lines = listed.map((index, at): [number, number, number] => {
      const row = rows[at] ?? "";
      const heading = headings?.get(index);
      this.text += heading ? `\n${heading}\n${row}` : `\n${row}`;
      // A row is an anchor, a space, and the line's own text.
      return [index + 1, this.text.length - row.length + row.indexOf(" ") + 1, this.text.length];
    });
    this.#details.count += matches.filter((line) => line < listing.next).length;
    this.#details.files.push({ label, lines });
    this.#shown.push(shownRecord(path, file, listing.seen));
    return listing;
  }

  toResult(): ToolResult {
    return { text: this.text, shown: this.#shown, details: this.#details };
  }
}
