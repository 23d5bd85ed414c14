import { copyFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { linkedLibraries, llamaIncludes, llamaSource, shippedLibraries } from "../../scripts/lib/llama.ts";
import { run } from "../../scripts/lib/run.ts";

const OWN_FOLDER = process.platform === "darwin" ? "@loader_path" : "$ORIGIN";

/** The path of `llama-bench`, beside copies of the very libraries and plug-ins that the product ships. */
export async function llamaBench(): Promise<string> {
  const libraries = await shippedLibraries();
  const folder = await cached(`llama-bench-${fingerprint([], libraries)}`, async (folder) => {
    for (const library of libraries) await copyFile(library, join(folder, basename(library)));
    const tool = join(await llamaSource(), "tools", "llama-bench");
    await run("c++", [
      ...["-O2", "-std=c++17", "-pthread", `-Wl,-rpath,${OWN_FOLDER}`],
      ...(await llamaIncludes()).map((include) => `-I${include}`),
      ...[join(tool, "main.cpp"), join(tool, "llama-bench.cpp"), ...(await linkedLibraries())],
      ...["-o", join(folder, "llama-bench")],
    ]);
  });
  return join(folder, "llama-bench");
}
