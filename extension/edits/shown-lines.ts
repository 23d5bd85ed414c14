// The record of which lines of a file a message showed to the model. It holds hashes of the lines, and not their text.
// Journals store this schema, so fields may be added but never changed.
import * as z from "zod";
import type { FileText } from "./file-text.ts";
import type { EditOutcome } from "./hunks.ts";
import { indicesOf, lengthOf, mergeSpans, type Span, widenSpan } from "./lines.ts";

/** Lines count from 0, and `end` is not included. */
const span = z.object({ start: z.number(), end: z.number() });

export const shownLinesSchema = z.object({
  /** Absolute, with links resolved. */
  path: z.string(),
  /** The CRC-32 of the whole file's text in UTF-8, which identifies its version. */
  checksum: z.number(),
  lineCount: z.number(),
  /** Runs of adjacent lines: the first one's index, then in base64 a byte of flags and a big-endian CRC-32 for each. */
  runs: z.array(z.tuple([z.number(), z.string()])),
  /** For each run, in base64, the big-endian scoped hash of each line. Older journals lack them. */
  scoped: z.array(z.string()).optional(),
  /** The model's own edit made this version out of the one with the checksum `from`. */
  edit: z
    .object({ from: z.number(), differences: z.array(z.object({ before: span, after: span })) })
    .optional(),
  /** The model moved the file here from that path. Such a record says nothing else. */
  movedFrom: z.string().optional(),
  /** A read stopped before line `next`, where the `more` tool continues. */
  read: z.object({ next: z.number(), raw: z.boolean() }).optional(),
});
export type ShownLines = z.infer<typeof shownLinesSchema>;

export interface KnownLine {
  readonly hash: number;
  /** The hash of the text and the declarations around it. Without it, the line cannot be found after others move it. */
  readonly scoped?: number;
  /** Whether the model saw the line. Unseen neighbours are recorded too, as landmarks for finding the seen ones again. */
  readonly seen: boolean;
  /** Whether the model saw it with its number, which is not so for a line that the model wrote or read raw. */
  readonly numbered: boolean;
  /** Whether no other line of that version had the same text within the same declarations. */
  readonly unique: boolean;
}

const SEEN = 1;
const UNIQUE = 2;
const NUMBERED = 4;
const BYTES_PER_LINE = 5;
const BYTES_PER_HASH = 4;
/** How many unseen lines are recorded on each side of the seen ones. */
const MARGIN = 8;

/** Makes the record that the model was shown these spans of a file. */
export function shownRecord(
  path: string,
  file: FileText,
  spans: readonly Span[],
  numbered = true,
): ShownLines {
  const seen = new Set(spans.flatMap(indicesOf));
  const whenSeen = numbered ? SEEN | NUMBERED : SEEN;
  const runs = mergeSpans(spans.map((each) => widenSpan(each, MARGIN, file.lineCount))).map((run) => {
    const bytes = Buffer.alloc(lengthOf(run) * BYTES_PER_LINE);
    const scoped = Buffer.alloc(lengthOf(run) * BYTES_PER_HASH);
    indicesOf(run).forEach((index, offset) => {
      const scopedHash = file.scopedHash(index) ?? 0;
      const flags =
        (seen.has(index) ? whenSeen : 0) | (file.uniqueLineWith(scopedHash) === index ? UNIQUE : 0);
      bytes.writeUInt32BE(file.hash(index) ?? 0, bytes.writeUInt8(flags, offset * BYTES_PER_LINE));
      scoped.writeUInt32BE(scopedHash, offset * BYTES_PER_HASH);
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

/** Makes the record of the model's own edit, after which it knows the lines in `spans`. */
export function editRecord(
  path: string,
  before: FileText,
  edited: EditOutcome,
  spans: readonly Span[],
): ShownLines {
  const edit = { from: before.checksum, differences: [...edited.differences] };
  return { ...shownRecord(path, edited.file, spans, false), edit };
}

export function moveRecord(from: string, to: string): ShownLines {
  return { path: to, movedFrom: from, checksum: 0, lineCount: 0, runs: [] };
}

/** Decodes the lines of a record. */
export function* knownLines({ runs, scoped = [] }: ShownLines): Generator<[index: number, line: KnownLine]> {
  for (const [run, [start, encoded]] of runs.entries()) {
    const bytes = Buffer.from(encoded, "base64");
    const scopedHashes = Buffer.from(scoped[run] ?? "", "base64");
    for (let offset = 0; (offset + 1) * BYTES_PER_LINE <= bytes.length; offset++) {
      const flags = bytes.readUInt8(offset * BYTES_PER_LINE);
      const at = offset * BYTES_PER_HASH;
      const line = {
        hash: bytes.readUInt32BE(offset * BYTES_PER_LINE + 1),
        scoped: at + BYTES_PER_HASH <= scopedHashes.length ? scopedHashes.readUInt32BE(at) : undefined,
        seen: (flags & SEEN) > 0,
        numbered: (flags & NUMBERED) > 0,
        unique: (flags & UNIQUE) > 0,
      };
      yield [start + offset, line];
    }
  }
}
