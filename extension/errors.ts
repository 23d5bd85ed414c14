export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system call failed with one of these codes, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** The cause of a failed write, in the user's words where it is the usual one. */
export function whyNotWritten(error: unknown): string {
  return hasCode(error, "ENOSPC", "EDQUOT") ? "the disk is full" : messageOf(error);
}
