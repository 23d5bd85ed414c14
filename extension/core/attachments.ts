// What goes along with a prompt, such as a selection or a diff.
import type { Prompt } from "../agent/prompts.ts";
import { FileText } from "../edits/file-text.ts";
import { type Span, widenSpan } from "../edits/lines.ts";
import { DEFAULT_LISTING_LIMITS, listingHeading, listLines } from "../edits/listing.ts";
import type { EditMode } from "../edits/modes.ts";
import { type ShownLines, shownRecord } from "../edits/shown-lines.ts";
import { contains, labelIn, rootsOf } from "../workspace/paths.ts";
import type { Host } from "./host.ts";

export interface Attachment {
  /** What the composer shows on its chip. */
  readonly label: string;
  /** What the model reads. */
  readonly text: string;
  /** The lines that `text` lists, which the model can then edit. */
  readonly shown?: ShownLines[];
  /** Such an attachment is not stored with the draft. */
  readonly mayBeSecret?: boolean;
}

export interface Excerpt {
  /** With links resolved. An untitled document has none. */
  readonly path: string | undefined;
  /** What to call a document that is not in the workspace. */
  readonly name: string;
  /** Of the whole document. */
  readonly text: string;
  /** By default, all lines. */
  readonly lines?: Span;
  /** How many lines before and after those are attached too. */
  readonly margin?: number;
}

/** About 10,000 tokens, which take the better part of a minute to read. */
const LONGEST_TEXT = 40_000;

/** Lists lines as the `read` tool would, so that the model can edit them without reading them first. */
export function fileAttachment(host: Host, excerpt: Excerpt, mode: EditMode): Attachment {
  const { path, lines, margin = 0 } = excerpt;
  const isEditable = path !== undefined && rootsOf(host.folders).some((root) => contains(root.path, path));
  const file = new FileText(excerpt.text);
  const name = isEditable ? labelIn(host.folders, path) : excerpt.name;
  const span = widenSpan(lines ?? { start: 0, end: file.lineCount }, margin, file.lineCount);
  const { text, seen, next, isComplete } = listLines(
    file,
    [span],
    isEditable ? mode : "raw",
    DEFAULT_LISTING_LIMITS,
  );

  const rows = [
    isEditable ? listingHeading(name, file, mode) : name,
    file.lineCount === 0 ? "[empty file]" : text,
  ];
  if (!isComplete) rows.push(`[lines ${next + 1}-${span.end} are left out]`);
  return {
    label: lines ? `${name}:${formatLineRange(lines)}` : name,
    text: rows.join("\n"),
    shown: isEditable ? [shownRecord(path, file, seen)] : [],
    mayBeSecret: path !== undefined && host.isSensitive(path),
  };
}

export function textAttachment(label: string, heading: string, text: string): Attachment {
  const rest = text.length > LONGEST_TEXT ? "\n(The rest is left out.)" : "";
  return { label, text: `${heading}\n${text.slice(0, LONGEST_TEXT) || "(none)"}${rest}` };
}

export function promptWith(text: string, attachments: readonly Attachment[]): Prompt {
  if (attachments.length === 0) return { text };
  return {
    text,
    attachment: attachments.map((attachment) => attachment.text).join("\n\n"),
    labels: attachments.map(({ label }) => label),
    shown: attachments.flatMap(({ shown = [] }) => shown),
  };
}

/** As in `3` or `3-9`, counted from 1. */
export function formatLineRange({ start, end }: Span): string {
  return end - start > 1 ? `${start + 1}-${end}` : `${start + 1}`;
}
