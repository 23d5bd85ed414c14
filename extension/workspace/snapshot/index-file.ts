// Saves a snapshot's entries for the next process. The index is only a cache: whatever it lacks, or has in an older
// state, is copied again. So processes may replace each other's index at any time.
import { readFile } from "node:fs/promises";
import { forEachInSlices } from "../../base/time-slices.ts";
import { writeAtomic } from "../../base/write-atomic.ts";
import { type Entry, type EntryKind, type EntryRole, newEntry, UNVERIFIED } from "./entry.ts";
import type { Pack, PackStore } from "./pack-store.ts";
import type { RoleBasis } from "./survey.ts";

export interface SnapshotIndex {
  readonly entries: Entry[];
  /** What the entries got their roles by. */
  readonly basis: RoleBasis;
}

interface Header {
  readonly format: number;
  readonly basis: RoleBasis;
  readonly packs: readonly string[];
  readonly count: number;
}

type Row = [
  parent: number,
  name: string,
  kind: EntryKind,
  role: EntryRole,
  flags: number,
  ctimeMs: number,
  mtimeMs: number,
  size: number,
  ino: number,
  mode: number,
  hashOrTarget?: string,
  pack?: number,
  offset?: number,
  blobSize?: number,
];

/** It has to go up when the rows or the rules of `Classifier` change. */
const FORMAT = 3;
const FLAGS = ["isIgnored", "isOutput", "mayBeOutput", "isKept", "isAgents", "isIncomplete"] as const;
const IS_LISTED = 1 << FLAGS.length;
/** The header is the first line. Each other line has this many rows, so that parsing it does not take long. */
const ROWS_PER_LINE = 1000;

export async function saveIndex(path: string, { entries, basis }: SnapshotIndex): Promise<void> {
  const [folders, packs] = [new Map<Entry | undefined, number>(), new Map<Pack, number>()];
  const lines: string[] = [];
  const rows: Row[] = [];
  let count = 0;
  await forEachInSlices(entries, (entry) => {
    if (entry.isRemoved) return;
    const { name, kind, role, ctimeMs, mtimeMs, size, ino, mode, blob, target, children } = entry;
    if (children) folders.set(entry, count);
    const flags = FLAGS.reduce((sum, flag, bit) => sum | (+entry[flag] << bit), children ? IS_LISTED : 0);
    const row: Row = [
      folders.get(entry.parent) ?? -1,
      name,
      kind,
      role,
      flags,
      ctimeMs,
      mtimeMs,
      size,
      ino,
      mode,
    ];
    if (blob && !packs.has(blob.pack)) packs.set(blob.pack, packs.size);
    if (blob) row.push(blob.hash, packs.get(blob.pack), blob.offset, blob.size);
    else if (target !== undefined) row.push(target);
    count++;
    if (rows.push(row) === ROWS_PER_LINE) lines.push(JSON.stringify(rows.splice(0)));
  });
  const header: Header = { format: FORMAT, basis, packs: [...packs.keys()].map(({ name }) => name), count };
  const text = [JSON.stringify(header), ...lines, JSON.stringify(rows), ""].join("\n");
  await writeAtomic(path, (file) => file.writeFile(text));
}

/** Opens the packs that the index names. Returns undefined if it is missing, damaged or of another format. */
export async function loadIndex(path: string, store: PackStore): Promise<SnapshotIndex | undefined> {
  try {
    const [first = "", ...lines] = linesOf(await readFile(path));
    const { format, basis, packs: names, count } = JSON.parse(String(first)) as Header;
    if (format !== FORMAT) return undefined;
    const packs = names.map((name) => store.open(name));
    const entries: Entry[] = [];
    await forEachInSlices(lines, (line) => {
      for (const row of JSON.parse(String(line)) as Row[]) entries.push(toEntry(row, entries, packs));
    });
    return entries.length === count ? { entries, basis } : undefined;
  } catch {
    return undefined;
  }
}

function linesOf(bytes: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let start = 0, end; (end = bytes.indexOf("\n", start)) >= 0; start = end + 1)
    lines.push(bytes.subarray(start, end));
  return lines;
}

function toEntry(row: Row, earlier: readonly Entry[], packs: readonly (Pack | undefined)[]): Entry {
  const [parent, name, kind, role, flags, ctimeMs, mtimeMs, size, ino, mode, text, packNumber] = row;
  const entry = newEntry(earlier[parent], name, kind);
  entry.parent?.children?.set(name, entry);
  entry.role = role;
  entry.ctimeMs = ctimeMs;
  entry.mtimeMs = mtimeMs;
  entry.size = size;
  entry.ino = ino;
  entry.mode = mode;
  if (flags) FLAGS.forEach((flag, bit) => (entry[flag] = (flags & (1 << bit)) !== 0));
  if (flags & IS_LISTED) entry.children = new Map();
  if (packNumber === undefined) {
    entry.target = text;
    return entry;
  }
  const [pack, offset = 0, blobSize = 0] = [packs[packNumber], row[12], row[13]];
  if (pack && text && offset + blobSize <= pack.size)
    entry.blob = { hash: text, pack, offset, size: blobSize };
  else entry.ctimeMs = UNVERIFIED;
  return entry;
}
