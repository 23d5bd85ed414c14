export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system call failed with one of these codes, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** For `catch`: gives `fallback` if the file or folder is not there, and lets any other error through. */
export function ifMissing<Fallback>(fallback: Fallback): (error: unknown) => Fallback {
  return (error) => {
    if (hasCode(error, "ENOENT")) return fallback;
    throw error;
  };
}

/** Says why a write failed. A full disk, the usual cause, is put in plain words. */
export function whyNotWritten(error: unknown): string {
  return hasCode(error, "ENOSPC", "EDQUOT") ? "the disk is full" : messageOf(error);
}

/** A failure that the model cannot work around, such as a full disk. It ends the turn. */
export class FatalToolError extends Error {}
