// The files that the model has read, recovered from the numbered lines in its transcript.
import type { Message } from "../../dialects/messages.ts";
import type { Header } from "../../edits/headers.ts";
import type { Span } from "../../edits/lines.ts";
import { lengthOf } from "../../edits/lines.ts";

export interface Row {
  /** `10:tk`, or `10` where lines have no tags. */
  readonly anchor: string;
  readonly text: string;
}

const ROW = /^(\d+(?::[a-z]{2})?) (.*)$/gm;
/** What the model copies is nearly always from something recent. */
const LISTINGS_KEPT = 40;

/** The oldest first. */
export function listingsIn(messages: readonly Message[]): Row[][] {
  const texts = messages.flatMap((message) => {
    if (message.role === "assistant") return [];
    return message.role === "user" ? (message.attachment ?? []) : message.text;
  });
  return texts
    .slice(-LISTINGS_KEPT)
    .map((text) => Array.from(text.matchAll(ROW), ([, anchor = "", text = ""]) => ({ anchor, text })))
    .filter((rows) => rows.length > 0);
}

export function textOf(rows: readonly Row[]): string {
  return rows.map(({ text }) => `${text}\n`).join("");
}

/** The header of a hunk for each row. */
export function headersOf(rows: readonly Row[]): string {
  return rows.map(({ anchor }) => `@${anchor}\n`).join("");
}

/** The indexes of the rows that a hunk's header names, without `end`, if the first is among them. */
export function rowsNamedBy(header: Header, rows: readonly Row[]): Span | undefined {
  const anchor = [header.start + 1, header.firstTag].filter(Boolean).join(":");
  const start = rows.findIndex((row) => row.anchor === anchor);
  if (start < 0) return undefined;
  return { start, end: Math.min(rows.length, start + Math.max(1, lengthOf(header))) };
}
