import { messageOf } from "../base/errors.ts";
import { dataHome } from "../base/paths.ts";
import { parseCommandLine, USAGE, UsageError } from "./arguments.ts";
import { runCommand } from "./commands.ts";
import { printable } from "./output.ts";
import { runPrompt } from "./prompt.ts";

const EXIT_USAGE = 2;

// A reader such as `head` may leave early. The turn and its journal go on.
process.stdout.on("error", () => undefined);

try {
  const line = parseCommandLine(process.argv.slice(2));
  if (line.kind === "help") console.log(USAGE);
  else if (line.kind === "prompt") process.exitCode = await runPrompt(line, dataHome(), import.meta.dirname);
  else await runCommand(line, dataHome(), import.meta.dirname);
} catch (error) {
  console.error(`ds4-code: ${printable(messageOf(error))}`);
  if (error instanceof UsageError) console.error(`\n${USAGE}`);
  process.exitCode = error instanceof UsageError ? EXIT_USAGE : 1;
}
