import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { cut } from "../edits/listing.ts";

export interface RipgrepRun {
  readonly args: readonly string[];
  readonly cwd: string;
  readonly input?: string;
  /** What ends each record of the output. */
  readonly separator: string;
  /** Which records count. By default, all. */
  readonly keeps?: (record: string) => boolean;
  /** ripgrep is stopped once it has given this many records. */
  readonly limit: number;
}

const NO_MATCH = 1;

export async function ripgrep(program: string, run: RipgrepRun, signal: AbortSignal): Promise<string[]> {
  // With --no-messages, files that cannot be read are passed over, and only a bad query is complained of.
  const child = spawn(program, ["--no-config", "--no-messages", ...run.args], { cwd: run.cwd, signal });
  // It stops reading when it has enough.
  child.stdin.on("error", () => undefined).end(run.input);

  const records: string[] = [];
  let unfinished = "";
  child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
    if (records.length >= run.limit) return;
    const parts = (unfinished + chunk).split(run.separator);
    unfinished = parts.pop() ?? "";
    if (records.push(...(run.keeps ? parts.filter(run.keeps) : parts)) >= run.limit) child.kill();
  });

  const [complaint] = await Promise.all([text(child.stderr), once(child, "close")]);
  if ((child.exitCode ?? 0) > NO_MATCH && records.length === 0 && complaint)
    throw new Error(cut(complaint.replace(/^rg: /, "").trim(), 400));
  return records.slice(0, run.limit);
}
