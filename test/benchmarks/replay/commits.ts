import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { diffArrays } from "diff";
import type { Span } from "../../../extension/edits/lines.ts";
import { sum } from "../measuring.ts";

/** Lines count from 0, and `end` is not included. */
export interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** `before` is empty for a new file. */
export interface FileChange {
  path: string;
  before: string;
  after: string;
  hunks: Hunk[];
  /** The lines that our search shows, if they are enough to make the change. */
  foundBySearch?: Span[];
}

export interface Commit {
  repository: string;
  id: string;
  subject: string;
  files: FileChange[];
}

const SOURCE = /\.(c|cc|cpp|cs|go|h|hpp|java|js|jsx|kt|mjs|php|py|rb|rs|swift|ts|tsx)$/;
const MOST_FILES = 5;
const FEWEST_MOVED_LINES = 20;

export const linesOf = (text: string) => text.split("\n").slice(0, -1);

/** The newest commits that only modify 1 to 5 source files, and at most `mostLines` lines of them. */
export function commitsOf(repository: string, mostLines: number, count: number): Commit[] {
  return newest(repository, count, {
    mayFit: (added, removed) => added + removed <= mostLines,
    fits: ({ files }) => files.every(({ before }) => before !== ""),
  });
}

/** The newest commits that move code within or between 1 to 5 source files, which may be new. */
export function movesOf(repository: string, count: number): Commit[] {
  return newest(repository, count, {
    mayFit: (added, removed) => Math.min(added, removed) >= FEWEST_MOVED_LINES && added + removed <= 2000,
    fits: (commit) => movedShare(commit) > 0.5,
  });
}

/** The share of added lines, blank ones aside, that each equal a removed line of their own. */
export function movedShare({ files }: Commit): number {
  const removed = files.flatMap(({ before, hunks }) =>
    hunks.flatMap(({ start, end }) => linesOf(before).slice(start, end)),
  );
  const added = files
    .flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines))
    .filter((line) => line.trim());
  const moved = added.filter((line) => removed.includes(line) && removed.splice(removed.indexOf(line), 1));
  return moved.length / added.length;
}

/** Replaces all that is in `folder` with the repository as it was before the commit. */
export function checkOutParent({ repository, id }: Commit, folder: string): void {
  for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
  git(folder, "clone", "--quiet", "--no-checkout", resolve(repository), ".");
  git(folder, "checkout", "--quiet", "--detach", `${id}^`);
}

function git(folder: string, ...args: string[]): string {
  return execFileSync("git", ["-C", folder, ...args], { encoding: "utf8", maxBuffer: 1 << 28 });
}

interface Filter {
  /** Judges by git's counts of lines, before any file is read. */
  mayFit(added: number, removed: number): boolean;
  fits(commit: Commit): boolean;
}

function newest(repository: string, count: number, { mayFit, fits }: Filter): Commit[] {
  const options = ["--min-parents=1", "--max-parents=1", "--no-renames", "--numstat", "--summary"];
  const commits = [];
  for (const entry of git(repository, "log", ...options, "--format=%x00%H %s")
    .split("\0")
    .slice(1)) {
    if (commits.length === count) break;
    const [, id, subject] = /^(\w+) (.*)/.exec(entry);
    const rows = [...entry.matchAll(/^([\d-]+)\t([\d-]+)\t(.*)$/gm)];
    if (rows.length < 1 || rows.length > MOST_FILES || /^ (delete mode|mode change)/m.test(entry)) continue;
    const total = (column: number) => sum(rows.map((row) => Number(row[column])));
    if (!rows.every((row) => SOURCE.test(row[3])) || !mayFit(total(1), total(2))) continue;

    const created = Array.from(entry.matchAll(/^ create mode \d+ (.*)$/gm), ([, path]) => path);
    const files = rows.map(([, , , path]) => {
      const before = created.includes(path) ? "" : git(repository, "show", `${id}^:${path}`);
      return changeOf(path, before, git(repository, "show", `${id}:${path}`));
    });
    const commit = { repository, id, subject, files };
    if (files.every(isPlain) && fits(commit)) commits.push(commit);
  }
  return commits;
}

/** The scripted calls know nothing of other line ends. */
function isPlain({ before, after, hunks }: FileChange): boolean {
  return hunks.length > 0 && [before, after].every((text) => !/[\r\ufffd]|[^\n]$/.test(text));
}

export function changeOf(path: string, before: string, after: string): FileChange {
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
