import { truncate } from "../../edits/listing.ts";

/** How test runners and compilers mark a failure. The second pattern is used only if the first finds nothing. */
const FAILURE_PATTERNS = [
  /\bAssertion|\bassert(ion)?\b.*(failed|==)|^E {3}|\bpanicked\b|^panic:|^\s*(not ok\b|--- FAIL|[✗✕✖×●] )|\b(FAIL|FAILED|FAILURE)\b|^Traceback\b|\berror( \w+|\[\w+\])?: |\w(Error|Exception): /,
  /\b(error|fail(ed|ing|ure)?|expected|exception|fatal)\b/i,
];
const MAX_LINES = 8;
const LONGEST_LINE = 200;

/** Returns the lines of `log`, from index `first` on, that report a failure and are not in `shown`, numbered. */
export function failureLines(log: readonly string[], first: number, shown: string): string[] {
  const visible = new Set(shown.split("\n"));
  for (const pattern of FAILURE_PATTERNS) {
    const found: string[] = [];
    for (let index = first; index < log.length && found.length < MAX_LINES; index++) {
      const line = truncate(log[index] ?? "", LONGEST_LINE);
      if (pattern.test(line) && !visible.has(log[index] ?? "")) found.push(`line ${index + 1}: ${line}`);
    }
    if (found.length > 0) return found;
  }
  return [];
}
