// The calls that an ideal model would make for a commit, in each format.
import { FileText, hashLine, tagOf } from "../../../extension/edits/file-text.ts";
import { indicesOf, mergeSpans } from "../../../extension/edits/lines.ts";
import { listLines } from "../../../extension/edits/listing.ts";
import { type Commit, type FileChange, type Hunk, linesOf } from "./commits.ts";

export type Call = [name: string, parameters: Record<string, unknown>];

/** Both sides read this many lines on each side of each hunk. */
const CONTEXT_LINES = 20;

function spansToRead({ before, hunks }: FileChange) {
  const { length } = linesOf(before);
  return mergeSpans(
    hunks.map(({ start, end }) => ({
      start: Math.max(0, start - CONTEXT_LINES),
      end: Math.min(length, end + CONTEXT_LINES),
    })),
  );
}

export function readCalls({ files }: Commit): Call[] {
  return files
    .filter(({ before, foundBySearch }) => before !== "" && !foundBySearch)
    .flatMap((file) =>
      spansToRead(file).map(({ start, end }): Call => [
        "read",
        { path: file.path, start_line: start + 1, max_lines: end - start },
      ]),
    );
}

/** pi reads the lines that our side sees, whether in a read or in the result of its search. */
export function peerReadCalls({ files }: Commit): Call[] {
  return files.flatMap((file) =>
    (file.foundBySearch ?? spansToRead(file)).map(({ start, end }): Call => [
      "read",
      { path: file.path, offset: start + 1, limit: end - start },
    ]),
  );
}

/** What `readCalls` shows in `tag` mode. */
export function readResults({ files }: Commit): string[] {
  const limits = { line: Infinity, total: Infinity };
  return files.flatMap((file) =>
    spansToRead(file).map((span) => listLines(new FileText(file.before), [span], "tag", limits).text),
  );
}

/** The start of the longest line that is near the first change, up to any character that a shell would quote. */
export function searchQuery({ files: [file] }: Commit): string {
  const [{ start, end }] = spansToRead(file);
  const pieces = linesOf(file.before)
    .slice(start, end)
    .flatMap((line) => line.split("'").map((piece) => piece.replace(/^[\s-]+/, "")));
  return pieces
    .sort((a, b) => b.length - a.length)[0]
    .slice(0, 40)
    .trim();
}

/** One call for each file. With `copies`, runs of new lines that the commit removes elsewhere become `@copy`. */
export function anchoredCalls({ files }: Commit, mode: "tag" | "crc", copies = false): Call[] {
  const anchors = (lines: string[], ...numbers: number[]) =>
    [...new Set(numbers)]
      .map((number) =>
        mode === "tag" && number > 0 ? `${number}:${tagOf(hashLine(lines[number - 1]))}` : number,
      )
      .join("-");

  function body(added: string[], path: string): string[] {
    const rows = [];
    for (let at = 0; at < added.length;) {
      const run = copies && longestRemovedRun(added.slice(at), files);
      const source = run && (run.path === path ? "" : `${run.path} `);
      const copy = run && `@copy ${source}${anchors(run.lines, run.start + 1, run.start + run.length)}`;
      // An anchor takes more tokens than code of its length.
      const isShorter = run && added.slice(at, at + run.length).join("\n").length > 2 * copy.length;
      rows.push(isShorter ? copy : added[at].replace(/^(?=\\*@\d)/, "\\"));
      at += isShorter ? run.length : 1;
    }
    return rows;
  }

  return files.map(({ path, before, hunks }) => {
    const lines = linesOf(before);
    const rows = hunks.flatMap(({ start, end, lines: added }) => [
      start === end ? `@${anchors(lines, start)}+` : `@${anchors(lines, start + 1, end)}`,
      ...body(added, path),
    ]);
    const changes = rows.join("\n") + (rows.at(-1) === "" ? "\n" : "");
    return ["edit", { path, ...(mode === "crc" && { crc: new FileText(before).crc }), changes }];
  });
}

/** Finds the longest run that begins at a removed line, stays among the lines that are read, and equals the start of `wanted`. */
function longestRemovedRun(wanted: string[], files: FileChange[]) {
  let best;
  for (const file of files) {
    const [lines, spans] = [linesOf(file.before), spansToRead(file)];
    for (const start of file.hunks.flatMap(indicesOf)) {
      const { end } = spans.find((span) => span.end > start);
      let length = 0;
      while (start + length < end && lines[start + length] === wanted[length]) length++;
      if (length > (best?.length ?? 0)) best = { path: file.path, lines, start, length };
    }
  }
  return best;
}

/** One call for each file with all of its old/new pairs, as pi takes them. Pairs that would overlap are joined. */
export function batchedCalls({ files }: Commit): Call[] {
  return files.map(({ path, before, after, hunks }) => {
    if (before === "") return ["write", { path, content: after }];
    const lines = linesOf(before);
    const pairs = [];
    for (let hunk of hunks) {
      let context = uniqueContext(lines, hunk);
      while (context.above < pairs.at(-1)?.below) {
        const last = pairs.pop().hunk;
        const joined = [...last.lines, ...lines.slice(last.end, hunk.start), ...hunk.lines];
        hunk = { start: last.start, end: hunk.end, lines: joined };
        context = uniqueContext(lines, hunk);
      }
      pairs.push({ hunk, ...context });
    }
    return ["edit", { path, edits: pairs.map(({ oldText, newText }) => ({ oldText, newText })) }];
  });
}

/** One call for each hunk, as our `replace` mode takes them. */
export function replaceCalls({ files }: Commit): Call[] {
  return files.flatMap(({ path, before, hunks }) => {
    let lines = linesOf(before);
    let shift = 0;
    return hunks.map((hunk): Call => {
      const [start, end] = [hunk.start + shift, hunk.end + shift];
      const { oldText, newText } = uniqueContext(lines, { ...hunk, start, end });
      lines = lines.toSpliced(start, end - start, ...hunk.lines);
      shift += hunk.lines.length - (end - start);
      return ["edit", { path, old: oldText, new: newText }];
    });
  });
}

/** Adds the fewest whole lines around a hunk that make its old text unique. */
function uniqueContext(lines: string[], { start, end, lines: added }: Hunk) {
  const textOf = (some: string[]) => some.map((line) => `${line}\n`).join("");
  const text = textOf(lines);
  // Without a line of context, a deletion would leave an empty line.
  for (let extra = added.length === 0 ? 1 : 0; extra <= lines.length; extra++) {
    for (let up = extra; up >= 0; up--) {
      const [above, below] = [start - up, end + extra - up];
      if (above < 0 || below > lines.length) continue;
      const oldText = lines.slice(above, below).join("\n");
      const newText = [...lines.slice(above, start), ...added, ...lines.slice(end, below)].join("\n");
      if (oldText.trim() && text.indexOf(oldText) === text.lastIndexOf(oldText))
        return { above, below, oldText, newText };
    }
  }
  return {
    above: 0,
    below: lines.length,
    oldText: text,
    newText: textOf(lines.toSpliced(start, end - start, ...added)),
  };
}
