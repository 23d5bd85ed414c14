// The calls that an ideal model would make for a commit, in each format.
import { FileText, hashLine, tagOf } from "../../../extension/edits/file-text.ts";
import { mergeSpans } from "../../../extension/edits/lines.ts";
import { type Commit, type FileChange, linesOf } from "./commits.ts";

export type Call = [name: string, parameters: Record<string, unknown>];

/** Both sides read this many lines on each side of each hunk. */
export const CONTEXT_LINES = 20;

export function spansToRead({ before, hunks }: FileChange) {
  const { length } = linesOf(before);
  return mergeSpans(
    hunks.map(({ start, end }) => ({
      start: Math.max(0, start - CONTEXT_LINES),
      end: Math.min(length, end + CONTEXT_LINES),
    })),
  );
}

export function readCalls({ files }: Commit): Call[] {
  return files.flatMap((file) =>
    spansToRead(file).map(({ start, end }): Call => [
      "read",
      { path: file.path, start_line: start + 1, max_lines: end - start },
    ]),
  );
}

/** One call for each file. */
export function anchoredCalls({ files }: Commit, mode: "tag" | "crc"): Call[] {
  return files.map(({ path, before, hunks }) => {
    const lines = linesOf(before);
    const anchor = (number: number) =>
      mode === "tag" && number > 0 ? `${number}:${tagOf(hashLine(lines[number - 1]))}` : number;
    const rows = hunks.flatMap(({ start, end, lines: added }) => {
      const header =
        start === end ? `${anchor(start)}+` : [...new Set([start + 1, end])].map(anchor).join("-");
      return [`@${header}`, ...added.map((line) => line.replace(/^(?=\\*@\d)/, "\\"))];
    });
    const changes = rows.join("\n") + (rows.at(-1) === "" ? "\n" : "");
    return ["edit", { path, ...(mode === "crc" && { crc: new FileText(before).crc }), changes }];
  });
}

/** One call for each hunk, with the fewest whole lines around it that make `old` unique. */
export function replaceCalls({ files }: Commit): Call[] {
  return files.flatMap(({ path, before, hunks }) => {
    let lines = linesOf(before);
    let shift = 0;
    return hunks.map((hunk): Call => {
      const [start, end] = [hunk.start + shift, hunk.end + shift];
      const { above, below } = uniqueContext(lines, start, end, hunk.lines.length);
      const old = lines.slice(above, below).join("\n");
      const replacement = [...lines.slice(above, start), ...hunk.lines, ...lines.slice(end, below)].join(
        "\n",
      );
      lines = lines.toSpliced(start, end - start, ...hunk.lines);
      shift += hunk.lines.length - (end - start);
      return ["edit", { path, old, new: replacement }];
    });
  });
}

function uniqueContext(lines: string[], start: number, end: number, added: number) {
  const text = lines.join("\n");
  // Without a line of context, a deletion would leave an empty line.
  for (let extra = added === 0 ? 1 : 0; ; extra++) {
    for (let up = extra; up >= 0; up--) {
      const [above, below] = [start - up, end + extra - up];
      const old = lines.slice(above, below).join("\n");
      if (above >= 0 && below <= lines.length && old && text.indexOf(old) === text.lastIndexOf(old))
        return { above, below };
    }
  }
}
