// Signs that an edit would not do what the model meant, which need no grammar to be seen.
import type { Difference } from "./differences.ts";
import type { FileKind } from "./file-kinds.ts";
import type { FileText } from "./file-text.ts";
import type { Edited, Hunk } from "./hunks.ts";
import type { Span } from "./lines.ts";
import { indentOf, indicesOf, isBlank, isTrivial } from "./lines.ts";
import { quoted } from "./listing.ts";

const COMMENT =
  /^\s*(#(?![a-z[!])|\/\/|\{?\/\*|\(\*|\{#|\*( |\/|$)|--( |\.)|<!--|(;;?|%|'|REM) |["']{3}.+["']{3}$)/;
/** In prose, `#` begins a heading and `*` an item. */
const PROSE_COMMENT = /^\s*<!--/;
const ELLIPSIS = /\.{3}|…/;
/** An ellipsis that stands as a line of its own or in brackets, outside any comment. */
const BARE_GAP = /^\s*([[(]?(\.{3}|…)( |$)|\[.*(\.{3}|…) ?\]$)/;
/** The usual words for "left out". Without them, a placeholder is still known by where it stands. */
const LEFT_OUT =
  /\b(unchanged|omitted|(rest|remainder) of (the )?(code|file|content|function|class|method|implementation)|(existing|remaining|previous|original|other) (code|content|logic|implementation|methods|functions|imports)|same as (before|above))\b|不[变變]|省略|без изменений|unverändert|inchangé|sin cambios/i;
/** A line with fewer signs of a placeholder must stand for at least this many lines. */
const MANY_LINES = 6;

/** A doubt about the first line that seems to stand in for code. */
export function doubtPlaceholder(before: FileText, edited: Edited, kind: FileKind): string | undefined {
  if (kind === "patch") return undefined;
  const comment = kind === "prose" ? PROSE_COMMENT : COMMENT;
  const isComment = (line: string) => comment.test(line) || BARE_GAP.test(line);
  const { file } = edited;
  for (const change of joinedOverTrivialLines(edited.differences, before)) {
    const [removed, added] = [textsAt(change.before, before), textsAt(change.after, file)];
    const commentCount = added.filter(isComment).length;
    const lostLines = removed.filter((line) => !isComment(line)).length - (added.length - commentCount);
    const isCommentedOut = commentCount > 1 && commentCount >= lostLines;
    // A changed line at the edge of the gap does not make up for what is lost.
    const edges = [removed[0] ?? "", removed.at(-1) ?? ""];
    const hasNoNewCode = added.every(
      (line) => isComment(line) || edges.some((edge) => beginAlike(line, edge)),
    );

    const index = indicesOf(change.after).find((at) => {
      const line = file.line(at) ?? "";
      const [hasDots, hasWords] = [ELLIPSIS.test(line), LEFT_OUT.test(line)];
      if (!isComment(line)) return hasWords && lostLines >= (hasDots ? 1 : MANY_LINES);
      if (hasDots && hasWords)
        return lostLines > 0 || (kind === "code" && !before.text.includes(line.trim()));
      if (isCommentedOut) return false;
      const standsAlone = hasNoNewCode || !hasCodeBelow(at, file, isComment);
      if (hasDots || hasWords) return lostLines >= (standsAlone ? 2 : MANY_LINES);
      return standsAlone && lostLines >= MANY_LINES;
    });
    if (index === undefined) continue;
    const loss = lostLines > 0 ? `, and ${lostLines} lines of the file would be lost` : "";
    return `Line ${index + 1} would be ${quoted(file.line(index) ?? "")}, which looks like a placeholder${loss}. Change only the lines that differ, and write those in full.`;
  }
  return undefined;
}

/** A doubt about a hunk that rewrites a whole block, but whose range ends before the block does. */
export function doubtShortRange(hunks: readonly Hunk[], before: FileText): string | undefined {
  for (const { start, end, lines } of hunks.filter((hunk) => hunk.end > hunk.start)) {
    const depth = indentOf(before.line(start) ?? "").length;
    const isInBlock = (line: string | undefined) =>
      line !== undefined && (isBlank(line) || indentOf(line).length > depth);
    const limit = hunks.find((other) => other.start >= end)?.start ?? before.lineCount;
    let blockEnd = end;
    while (blockEnd < limit && isInBlock(before.line(blockEnd))) blockEnd++;

    const replaced = new Set(textsAt({ start, end }, before));
    const added = new Set(lines.filter((line) => !replaced.has(line)));
    const tail = [...new Set(textsAt({ start: end, end: blockEnd }, before))];
    const repeated = tail.filter((line) => added.has(line));
    if (repeated.length >= 2 && 2 * repeated.length > tail.length) {
      return `The new lines for line ${start + 1} repeat lines ${end + 1}-${blockEnd}, which would stay behind them. Make the range cover all the lines that you replace.`;
    }
  }
  return undefined;
}

/** Lines that a hunk repeats from just outside its range, as when the range ends one line short. */
export function doubledLines(hunks: readonly Hunk[], before: FileText, { placed }: Edited): number[] {
  return hunks.flatMap(({ start, end, lines }, index) => {
    const now = placed[index];
    if (!now) return [];
    const repeats = (line: string | undefined, outside: number, inside: number) =>
      Boolean(line?.trim()) &&
      line === before.line(outside) &&
      (start === end || line !== before.line(inside));
    if (repeats(lines.at(-1), end, end - 1)) return [now.end];
    return repeats(lines[0], start - 1, start) ? [now.start] : [];
  });
}

function beginAlike(a: string, b: string): boolean {
  const start = a.trim().slice(0, Math.ceil(a.trim().length / 2));
  return b.trim().startsWith(start);
}

/** A real comment is about the code right below it. */
function hasCodeBelow(index: number, file: FileText, isComment: (line: string) => boolean): boolean {
  let below = index + 1;
  while (isComment(file.line(below) ?? "")) below++;
  const line = file.line(below) ?? "";
  return !isTrivial(line) && indentOf(line).length >= indentOf(file.line(index) ?? "").length;
}

/** A diff splits one change wherever a blank line or a brace happens to be on both sides. */
function joinedOverTrivialLines(differences: readonly Difference[], before: FileText): Difference[] {
  const joined: Difference[] = [];
  for (const next of differences) {
    const last = joined.at(-1);
    if (!last || textsAt({ start: last.before.end, end: next.before.start }, before).length > 0) {
      joined.push(next);
    } else {
      joined[joined.length - 1] = {
        before: { start: last.before.start, end: next.before.end },
        after: { start: last.after.start, end: next.after.end },
      };
    }
  }
  return joined;
}

/** Without blank lines and lone brackets. */
function textsAt(span: Span, file: FileText): string[] {
  return file.linesIn(span).filter((line) => !isTrivial(line));
}
