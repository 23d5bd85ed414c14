// The files that the model has read, recovered from the numbered lines in its transcript.
import type { Message } from "../../chat/messages.ts";

export interface Row {
  /** `10:tk`, or `10` where lines have no tags. */
  readonly anchor: string;
  readonly number: number;
  readonly text: string;
}

const ROW = /^((\d+)(?::[a-z]{2})?) (.*)$/gm;
const HUNK_HEADER = /^@((\d+)(?::[a-z]{2})?)(?:-(\d+))?/;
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
    .map((text) =>
      Array.from(text.matchAll(ROW), ([, anchor = "", number, text = ""]) => ({
        anchor,
        number: Number(number),
        text,
      })),
    )
    .filter((rows) => rows.length > 0);
}

export function textOf(rows: readonly Row[]): string {
  return rows.map(({ text }) => `${text}\n`).join("");
}

/** The lines that a hunk's header names, if `line` is one and they were shown. */
export function linesNamedBy(line: string, listings: readonly Row[][]): Row[] | undefined {
  const [, anchor, first, last = first] = HUNK_HEADER.exec(line) ?? [];
  if (anchor === undefined) return undefined;
  for (const rows of listings.toReversed()) {
    const start = rows.findIndex((row) => row.anchor === anchor);
    if (start >= 0) return rows.slice(start, start + 1 + Number(last) - Number(first));
  }
  return [];
}
