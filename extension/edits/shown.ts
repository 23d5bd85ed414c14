// What the model saw of a file, as journals keep it. Stored for ever: add to it, but change nothing.
import * as z from "zod";
import type { FileText } from "./file-text.ts";
import type { Edited } from "./hunks.ts";
import type { Span } from "./lines.ts";
import { indicesOf, lengthOf, merged, widened } from "./lines.ts";

/** Lines count from 0, and `end` is not included. */
const span = z.object({ start: z.number(), end: z.number() });

export const shown = z.object({
  /** Absolute, with links resolved. */
  path: z.string(),
  /** With `lineCount`, the version of the whole file: the CRC-32 of its text in UTF-8. */
  checksum: z.number(),
  lineCount: z.number(),
  /** Each run's first line, then in base64 five bytes a line: flags, and the big-endian CRC-32 of its text. */
  runs: z.array(z.tuple([z.number(), z.string()])),
  /** For each run, in base64, the big-endian scoped print of each line. Older journals lack them. */
  scoped: z.array(z.string()).optional(),
  /** The model's own edit made this version out of the one with the checksum `from`. */
  edit: z
    .object({ from: z.number(), differences: z.array(z.object({ before: span, after: span })) })
    .optional(),
  /** The model moved the file here from that path. Such a record says nothing else. */
  movedFrom: z.string().optional(),
  /** A read stopped before line `next`, where `more` goes on. */
  read: z.object({ next: z.number(), raw: z.boolean() }).optional(),
});
export type Shown = z.infer<typeof shown>;

export interface KnownLine {
  readonly print: number;
  /** Stands for the text and the declarations around it. Without it, the line is not followed to another place. */
  readonly scoped?: number;
  /** The model saw it. The lines around those are kept only to find them again. */
  readonly seen: boolean;
  /** It was put before the model with its number, which a line that it wrote or read raw was not. */
  readonly numbered: boolean;
  /** No other line of that version read the same, within the same declarations. */
  readonly unique: boolean;
}

const SEEN = 1;
const UNIQUE = 2;
const NUMBERED = 4;
const BYTES_PER_LINE = 5;
const BYTES_PER_PRINT = 4;
const MARGIN = 8;

export function showing(path: string, file: FileText, spans: readonly Span[], numbered = true): Shown {
  const seen = new Set(spans.flatMap(indicesOf));
  const whenSeen = numbered ? SEEN | NUMBERED : SEEN;
  const runs = merged(spans.map((each) => widened(each, MARGIN, file.lineCount))).map((run) => {
    const bytes = Buffer.alloc(lengthOf(run) * BYTES_PER_LINE);
    const scoped = Buffer.alloc(lengthOf(run) * BYTES_PER_PRINT);
    indicesOf(run).forEach((index, offset) => {
      const scopedPrint = file.scopedPrint(index) ?? 0;
      const flags = (seen.has(index) ? whenSeen : 0) | (file.onlyPlaceOf(scopedPrint) === index ? UNIQUE : 0);
      bytes.writeUInt32BE(file.print(index) ?? 0, bytes.writeUInt8(flags, offset * BYTES_PER_LINE));
      scoped.writeUInt32BE(scopedPrint, offset * BYTES_PER_PRINT);
    });
    return { start: run.start, lines: bytes.toString("base64"), scoped: scoped.toString("base64") };
  });
  return {
    path,
    checksum: file.checksum,
    lineCount: file.lineCount,
    runs: runs.map(({ start, lines }) => [start, lines]),
    scoped: runs.map(({ scoped }) => scoped),
  };
}

/** The model's own edit, after which it knows the lines in `spans`. */
export function showingEdit(path: string, before: FileText, edited: Edited, spans: readonly Span[]): Shown {
  const edit = { from: before.checksum, differences: [...edited.differences] };
  return { ...showing(path, edited.file, spans, false), edit };
}

export function showingMove(from: string, to: string): Shown {
  return { path: to, movedFrom: from, checksum: 0, lineCount: 0, runs: [] };
}

export function* knownLines({ runs, scoped = [] }: Shown): Generator<[index: number, line: KnownLine]> {
  for (const [run, [start, encoded]] of runs.entries()) {
    const bytes = Buffer.from(encoded, "base64");
    const scopedPrints = Buffer.from(scoped[run] ?? "", "base64");
    for (let offset = 0; (offset + 1) * BYTES_PER_LINE <= bytes.length; offset++) {
      const flags = bytes.readUInt8(offset * BYTES_PER_LINE);
      const at = offset * BYTES_PER_PRINT;
      const line = {
        print: bytes.readUInt32BE(offset * BYTES_PER_LINE + 1),
        scoped: at + BYTES_PER_PRINT <= scopedPrints.length ? scopedPrints.readUInt32BE(at) : undefined,
        seen: (flags & SEEN) > 0,
        numbered: (flags & NUMBERED) > 0,
        unique: (flags & UNIQUE) > 0,
      };
      yield [start + offset, line];
    }
  }
}
