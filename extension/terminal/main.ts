import { messageOf } from "../base/errors.ts";
import { dataHome } from "../base/paths.ts";
import { parseCommandLine, USAGE, UsageError } from "./arguments.ts";
import { runSubcommand } from "./commands.ts";
import { printable } from "./output.ts";
import { runPrompt } from "./prompt.ts";

const EXIT_USAGE = 2;

// A reader such as `head` may leave early. The turn and its journal go on.
process.stdout.on("error", () => undefined);

try {
  const command = parseCommandLine(process.argv.slice(2));
  if (command.kind === "prompt") {
    process.exitCode = await runPrompt(command, dataHome(), import.meta.dirname);
  } else {
    const output =
      command.kind === "help" ? USAGE : await runSubcommand(command, dataHome(), import.meta.dirname);
    if (output) console.log(output);
  }
} catch (error) {
  console.error(`ds4-code: ${printable(messageOf(error))}`);
  if (error instanceof UsageError) console.error(`\n${USAGE}`);
  process.exitCode = error instanceof UsageError ? EXIT_USAGE : 1;
}
