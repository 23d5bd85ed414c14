// Resolves an edit of the `replace` mode, in which the model repeats the old text. `[upto]` in it stands for its middle.
import type { AnchorResolver } from "./anchor-resolver.ts";
import type { FileText } from "./file-text.ts";
import type { Hunk } from "./hunks.ts";
import { endingOf, type Span, splitLines, withoutEnding } from "./lines.ts";
import { AlreadyApplied, EditRefusal } from "./refusal.ts";

const UPTO = "[upto]";
/** On a line of its own the marker stands for whole lines, however it is indented. */
const UPTO_LINE = /^[ \t]*\[upto\][ \t]*(?:\n|$)/m;
const MAX_MATCHES_SHOWN = 4;

/** The file as the model sees it: whatever its line ends, each line ends in one LF. */
class PlainText {
  readonly text: string;

  constructor(file: FileText) {
    this.text = file.lineCount === 0 ? "" : `${file.lines().join("\n")}\n`;
  }

  /** Returns the offsets of the first few occurrences of `part`. */
  find(part: string, from = 0): number[] {
    const found: number[] = [];
    for (let at = this.text.indexOf(part, from); at >= 0; at = this.text.indexOf(part, at + 1))
      if (found.push(at) === MAX_MATCHES_SHOWN) break;
    return found;
  }

  lineAt(offset: number): number {
    let line = 0;
    for (let at = this.text.indexOf("\n"); at >= 0 && at < offset; at = this.text.indexOf("\n", at + 1))
      line++;
    return line;
  }

  linesOf(from: number, to: number): Span {
    return { start: this.lineAt(from), end: this.lineAt(to - 1) + 1 };
  }
}

export function resolveReplacement(
  old: string,
  replacement: string,
  file: FileText,
  resolver: AnchorResolver,
  previousVersions: readonly string[],
): Hunk {
  if (old === "" && file.lineCount === 0)
    return { start: 0, end: 0, lines: splitLines(replacement).map(withoutEnding) };
  [old, replacement] = [withPlainEndings(old), withPlainEndings(replacement)];
  const plain = new PlainText(file);
  const made = findIfMade(old, replacement, plain, resolver);
  // If no earlier version had `old`, the model has mistyped it, and finding the new text is a coincidence.
  const wasThere = (text: string) => withPlainEndings(text).includes(old.split(UPTO)[0] ?? "");
  if (made && previousVersions.some(wasThere)) throw AlreadyApplied.at("This edit", made);
  const [from, to] = match(old, plain, resolver);
  if (replacement.includes(UPTO) && !plain.text.slice(from, to).includes(UPTO))
    throw new EditRefusal(`${UPTO} works only in old. Write new out in full.`);

  // A hunk replaces whole lines, so the rest of the match's first and last line is added to the new text.
  const lineStart = from === 0 ? 0 : plain.text.lastIndexOf("\n", from - 1) + 1;
  const head = plain.text.slice(lineStart, from) + replacement;
  const isWholeLines = head === "" || head.endsWith("\n");
  // The match ends a file that has no final newline, and the new text brings one.
  if (isWholeLines && to === plain.text.length - 1 && !endingOf(file.text)) {
    const lines = splitLines(head).map(withoutEnding);
    return { ...plain.linesOf(lineStart, plain.text.length), lines, addsFinalNewline: true };
  }
  const endsWithLine = plain.text[to - 1] === "\n" && isWholeLines;
  const lineEnd = endsWithLine ? to : plain.text.indexOf("\n", to) + 1 || plain.text.length;
  const lines = splitLines(head + plain.text.slice(to, lineEnd)).map(withoutEnding);
  return { ...plain.linesOf(lineStart, lineEnd), lines };
}

/** Returns the lines where the model has already made this replacement. `old` may remain only inside the new text. */
function findIfMade(old: string, replacement: string, plain: PlainText, resolver: AnchorResolver) {
  if (replacement.trim() === "" || replacement === old) return undefined;
  const from = plain
    .find(replacement)
    .find((at) => resolver.hasWritten(plain.linesOf(at, at + replacement.length)));
  if (from === undefined) return undefined;
  const to = from + replacement.length;
  return plain.find(old).every((at) => from <= at && at + old.length <= to)
    ? plain.linesOf(from, to)
    : undefined;
}

/** Returns the offsets of the one text that `old` matches, or throws why there is none. */
function match(old: string, plain: PlainText, resolver: AnchorResolver): [from: number, to: number] {
  if (old === "") throw new EditRefusal("old is empty. Repeat the text next to the place, or use write.");
  if (!old.includes(UPTO) || plain.text.includes(old)) {
    const from = findOnce("old", old, plain);
    return [from, from + old.length];
  }

  const skipsLines = UPTO_LINE.test(old);
  const [head = "", tail = "", ...more] = old.split(skipsLines ? UPTO_LINE : UPTO);
  if (!head.trim() || !tail.trim() || more.length > 0)
    throw new EditRefusal(`old takes one ${UPTO}, with text before and after it.`);
  const from = findOnce(`The text before ${UPTO}`, head, plain);
  // A tail that starts a line must not match a more deeply indented one.
  const lead = skipsLines ? "\n" : "";
  const tailAt = findOnce(`The text after ${UPTO}`, lead + tail, plain, from + head.length - lead.length);
  const to = tailAt + lead.length + tail.length;

  const skipped = { start: plain.lineAt(from + head.length), end: plain.lineAt(tailAt) + 1 };
  if (!resolver.hasSeenTextOf(skipped))
    throw new EditRefusal(`You have not read the lines that ${UPTO} skips as they now are.`, [skipped]);
  return [from, to];
}

function findOnce(name: string, part: string, plain: PlainText, from = 0): number {
  const found = plain.find(part, from);
  const [first] = found;
  if (first === undefined)
    throw new EditRefusal(`${name} was not found. It must match exactly.`, nearMiss(part, plain));
  if (found.length > 1) {
    const places = found.map((at) => plain.linesOf(at + (part.startsWith("\n") ? 1 : 0), at + part.length));
    throw new EditRefusal(`${name} matches more than once. Add lines that tell the places apart.`, places);
  }
  return first;
}

/** Guesses which lines the model meant, by a line of `part` that occurs once. They are shown to it, and never edited. */
function nearMiss(part: string, plain: PlainText): Span[] {
  const lines = part.split("\n");
  for (const [index, line] of lines.slice(0, 20).entries()) {
    const [at, another] = line.trim() ? plain.find(line.trim()) : [];
    if (at === undefined || another !== undefined) continue;
    const start = Math.max(0, plain.lineAt(at) - index);
    return [{ start, end: start + lines.length }];
  }
  return [];
}

function withPlainEndings(text: string): string {
  return text.replaceAll(/\r\n?/g, "\n");
}
