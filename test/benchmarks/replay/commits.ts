import { execFileSync } from "node:child_process";
import { diffArrays } from "diff";

/** Lines count from 0, and `end` is not included. */
export interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

export interface FileChange {
  path: string;
  before: string;
  after: string;
  hunks: Hunk[];
}

export interface Commit {
  id: string;
  subject: string;
  files: FileChange[];
}

const SOURCE = /\.(c|cc|cpp|cs|go|h|hpp|java|js|jsx|kt|mjs|php|py|rb|rs|swift|ts|tsx)$/;
const MOST_FILES = 5;

export const linesOf = (text: string) => text.split("\n").slice(0, -1);

/** The newest commits that only modify 1 to 5 source files, and at most `mostLines` lines of them. */
export function* commitsOf(repository: string, mostLines: number): Generator<Commit> {
  const git = (...args: string[]) =>
    execFileSync("git", ["-C", repository, ...args], { encoding: "utf8", maxBuffer: 1 << 28 });
  for (const line of linesOf(git("log", "--min-parents=1", "--max-parents=1", "--format=%H %s"))) {
    const [id, subject] = [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" ") + 1)];
    const rows = linesOf(git("diff", "--no-renames", "--name-status", `${id}^`, id)).map((row) =>
      row.split("\t"),
    );
    if (rows.length < 1 || rows.length > MOST_FILES) continue;
    if (!rows.every(([status, path]) => status === "M" && SOURCE.test(path))) continue;

    const files = rows.map(([, path]) =>
      changeOf(path, git("show", `${id}^:${path}`), git("show", `${id}:${path}`)),
    );
    const size = files
      .flatMap(({ hunks }) => hunks)
      .reduce((sum, hunk) => sum + hunk.end - hunk.start + hunk.lines.length, 0);
    if (size <= mostLines && files.every(isPlain)) yield { id, subject, files };
  }
}

/** The scripted calls know nothing of other line ends. */
function isPlain({ before, after, hunks }: FileChange): boolean {
  return hunks.length > 0 && [before, after].every((text) => text.endsWith("\n") && !/[\r\ufffd]/.test(text));
}

function changeOf(path: string, before: string, after: string): FileChange {
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays(linesOf(before), linesOf(after))) {
    if (added || removed) {
      if (hunks.at(-1)?.end !== at) hunks.push({ start: at, end: at, lines: [] });
      if (added) hunks.at(-1).lines = value;
      else hunks.at(-1).end += value.length;
    }
    if (!added) at += value.length;
  }
  return { path, before, after, hunks };
}
