import which from "which";

/** The first of these programs that is installed. Each is a name on the PATH, or a full path. */
export function findProgram(...candidates: string[]): string | undefined {
  return candidates.map((name) => which.sync(name, { nothrow: true })).find((path) => path !== null);
}
