import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { extname } from "node:path";
import type { Folder } from "../../tools/folder.ts";

export interface Task {
  readonly name: string;
  readonly language: keyof typeof LANGUAGES;
  /** No transcript of such a task may be read to tune the product. */
  readonly isHeldOut?: boolean;
  readonly prompt: string;
  readonly files: Record<string, string>;
  /** A program that succeeds only if the task was done. The agent never sees it. */
  readonly check: string;
  /** One way to do the task, as replacements of text. It proves that the check can pass. */
  readonly solution: [path: string, old: string, replacement: string][];
}

/** Each language's own tools judge the result, so that our syntax check does not mark its own work. */
const LANGUAGES = {
  python: { check: "check_.py", run: "python3 -B check_.py" },
  javascript: { check: "check_.cjs", run: "node check_.cjs" },
  c: { check: "check_.c", run: "cc -Werror=implicit-function-declaration check_.c -o check_ && ./check_" },
};
const PARSERS = {
  ".py": `python3 -c "import sys; compile(open(sys.argv[1]).read(), '', 'exec')"`,
  ".js": "node --check",
  ".json": "python3 -m json.tool",
  ".c": "cc -fsyntax-only",
  ".h": "cc -fsyntax-only",
};
const TIMEOUT_MS = 10_000;

export function setUp({ files }: Task, folder: Folder): void {
  for (const [path, text] of Object.entries(files)) folder.write(path, text);
}

/** A damaged file is one of the task's own that is gone, or that its language's compiler now rejects. */
export function judge(task: Task, folder: Folder): { isRight: boolean; damaged: string[] } {
  const succeeds = (command: string) =>
    spawnSync(command, { shell: true, cwd: folder.folder, timeout: TIMEOUT_MS }).status === 0;
  const damaged = Object.keys(task.files).filter(
    (path) => !existsSync(folder.path(path)) || !succeeds(`${PARSERS[extname(path)]} ${path}`),
  );
  const { check, run } = LANGUAGES[task.language];
  folder.write(check, task.check);
  return { isRight: damaged.length === 0 && succeeds(run), damaged };
}
