import { trusted } from "../../../extension/dialects/dialect.ts";
import { FileText } from "../../../extension/edits/file-text.ts";
import { listLines } from "../../../extension/edits/listing.ts";
import type { EditMode } from "../../../extension/edits/modes.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import type { Pass } from "../../tools/puppet.ts";
import { type Call, spansToRead } from "./calls.ts";
import { type Commit, type FileChange, linesOf } from "./commits.ts";

export const CONTEXT_SIZE = 32_768;
const NO_LIMITS = { line: Infinity, total: Infinity };

export interface Timed {
  ms: number;
  passes: Pass[];
}

/** What one side took for one commit. */
export interface Measures {
  /** From sending to the edit being applied. */
  whole: Timed;
  /** Of the reply with the edits. */
  generating: Timed;
  tokens: number;
  /** Reading the code while the request was typed. */
  aheadMs?: number;
}

export interface Side {
  /** The agent finds and reads the code itself. */
  cold(commit: Commit): Promise<Measures>;
  /** The code was open, and is sent along. */
  open(commit: Commit): Promise<Measures>;
  close(): Promise<void>;
}

export async function countTokens({ engine }: LoadedModel, text: string): Promise<number> {
  return (await engine.tokenize([trusted(text)])).length;
}

function listing(file: FileChange, span: { start: number; end: number }, mode: EditMode): string {
  return listLines(new FileText(file.before), [span], mode, NO_LIMITS).text;
}

/** The lines that the cold scenario reads, as an editor would send them. */
export function attachment({ files }: Commit, mode: EditMode): string {
  return files
    .flatMap((file) => [file.path, ...spansToRead(file).map((span) => listing(file, span, mode))])
    .join("\n");
}

/** Looks for the longest line that is near the first change. */
export function searchCall({ files: [file] }: Commit): Call {
  const [{ start, end }] = spansToRead(file);
  const [longest] = linesOf(file.before)
    .slice(start, end)
    .map((line) => line.trim())
    .sort((a, b) => b.length - a.length);
  return ["search", { query: longest.slice(0, 40) }];
}

export function readResults({ files }: Commit, mode: EditMode): string[] {
  return files.flatMap((file) => spansToRead(file).map((span) => listing(file, span, mode)));
}
