import { spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { messageOf } from "../../extension/base/errors.ts";

/** Runs a program and returns its standard output. If it fails, the error holds all that it printed. */
export async function run(program: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (child.exitCode !== 0) throw new Error(`${[program, ...args].join(" ")} failed:\n${output}${errors}`);
  return output;
}

/** Runs a script's main function. A failure is printed without its stack, and sets the exit status. */
export async function runScript(body: () => Promise<void>): Promise<void> {
  try {
    await body();
  } catch (error) {
    console.error(messageOf(error));
    process.exitCode = 1;
  }
}
