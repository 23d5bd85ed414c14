import { spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { messageOf } from "../../extension/base/errors.ts";

/** Runs a program to its end and gives what it printed. Its errors are shown only if it fails. */
export async function run(program: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (child.exitCode !== 0) throw new Error(`${[program, ...args].join(" ")} failed:\n${output}${errors}`);
  return output;
}

/** Runs the body of a script, and reports a failure by its message alone. */
export async function script(body: () => Promise<void>): Promise<void> {
  try {
    await body();
  } catch (error) {
    console.error(messageOf(error));
    process.exitCode = 1;
  }
}
