// Shortens a test run's output. The names of hundreds of passing tests cost more tokens than the rest of a task.

const TEST_COMMAND =
  /(^|[\s;&|(/])(test|t|check|mocha|jest|vitest|pytest|unittest|tox|ctest|rspec|bats)($|[\s;&|):])|\s--test\b/;
/** With one of these, the model has chosen the lines that it wants. */
const FILTER = /\b(grep|rg|cat|sed|awk)\b/;
const PASS =
  /^\s*([✓✔√] |--- PASS: |=== (RUN|PAUSE|CONT) |PASS:? )|^\s*ok \d+ (?!.*# (SKIP|TODO))|^test.* \.\.\. ok$|^\S+::.* PASSED\b|^\s*\d+\/\d+ Test .* Passed /;
/** Marks a failed or skipped test in mocha, Jest or Node's runner, which may stand where a heading does. */
const OTHER_OUTCOME = /^\s*(\d+\)|[-✕✖×○●﹣]) /;
/** Fewer passes than this are shown, since in a narrow run the model wants to see which tests ran. */
const MIN_PASSES = 20;

/** Leaves out the lines that only report a pass, and the headings above them. `path` names the whole output. */
export function withoutPassingTests(output: string, command: string, path: string): string {
  if (!TEST_COMMAND.test(command) || FILTER.test(command)) return output;
  const lines = output.split("\n");
  if (lines.filter((line) => PASS.test(line)).length < MIN_PASSES) return output;

  const kept: string[] = [];
  /** The indentation of the nearest line below, or 0 if that line is kept. */
  let droppedIndent = 0;
  for (const line of lines.toReversed()) {
    const indent = line.search(/\S/);
    const isHeading = indent > 0 && indent === droppedIndent - 2 && !OTHER_OUTCOME.test(line);
    const isDropped = isHeading || PASS.test(line);
    droppedIndent = isDropped ? indent : 0;
    if (!isDropped && (indent >= 0 || kept.at(-1)?.trim())) kept.push(line);
  }
  return [
    `[passing tests are not listed; the path ${path} has them]`,
    kept
      .reverse()
      .join("\n")
      .replace(/^\s*\n/, ""),
  ].join("\n");
}
