import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

export function reviewFolder(home: string): string {
  return join(home, "review", "pending");
}

/** Of every workspace. Passes over what it cannot read: the originals are in the history too. */
export async function readStoredReviews(folder: string): Promise<{ path?: unknown }[]> {
  const names = (await readdir(folder).catch(() => [])).filter((name) => name.endsWith(".json"));
  const read = async (name: string) => ({
    ...(JSON.parse(await readFile(join(folder, name), "utf8")) as object),
  });
  const results = await Promise.allSettled(names.map(read));
  return results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
}
