// llama.cpp's own programs, to compare with and to test against. Only their thin top layer is compiled:
// they run on copies of the very libraries and plug-ins that the product ships, so the puppet works on them.
import { copyFile, readdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { linkedLibraries, llamaIncludes, llamaSource, shippedLibraries } from "../../scripts/lib/llama.ts";
import { run } from "../../scripts/lib/run.ts";

const OWN_FOLDER = process.platform === "darwin" ? "@loader_path" : "$ORIGIN";

/** The path of `llama-bench`. */
export function llamaBench(): Promise<string> {
  return program("llama-bench", "-O2", async (source) => sourcesIn(join(source, "tools", "llama-bench")));
}

/**
 * The path of `llama-server`, without its web page. The build for tests is not optimized, so that it
 * compiles sooner, and must not be timed.
 */
export function llamaServer(purpose: "benchmarks" | "tests"): Promise<string> {
  return program("llama-server", purpose === "benchmarks" ? "-O2" : "-O0", async (source, folder) => {
    await run("c++", ["-std=c++17", join(source, "tools", "ui", "embed.cpp"), "-o", join(folder, "embed")]);
    await run(join(folder, "embed"), ["ui.cpp", "ui.h"], { cwd: folder });
    return [
      await asOneUnit(join(source, "tools", "server"), folder),
      join(folder, "ui.cpp"),
      ...(await compileMultimodal(source, folder)),
    ];
  });
}

/** The server cannot link without this library, but never enters it on text, so it is not optimized. */
async function compileMultimodal(source: string, folder: string): Promise<string[]> {
  const [mtmd, hash] = [join(source, "tools", "mtmd"), join(source, "vendor", "hash")];
  const units = (await sourcesIn(mtmd)).filter((path) => !/(cli|warning)\.cpp$/.test(path));
  units.push(
    await asOneUnit(join(mtmd, "models"), folder),
    join(hash, "hash.cpp"),
    join(hash, "sha1", "sha1.c"),
  );
  await run("c++", [...(await compilerFlags()), "-x", "c++", "-c", ...units], { cwd: folder });
  await run("cc", [`-I${hash}`, "-c", join(hash, "sha256", "sha256.c"), join(hash, "xxhash", "xxhash.c")], {
    cwd: folder,
  });
  return (await readdir(folder)).filter((name) => name.endsWith(".o"));
}

async function program(
  name: string,
  optimization: string,
  prepareInputs: (source: string, folder: string) => Promise<string[]>,
): Promise<string> {
  const source = await llamaSource();
  const libraries = await shippedLibraries();
  const version = fingerprint(
    [],
    basename(source),
    libraries.map((path) => basename(path)),
    optimization,
  );
  const folder = await cached(`${name}-${version}`, async (folder) => {
    for (const library of libraries) await copyFile(library, join(folder, basename(library)));
    const inputs = [...(await prepareInputs(source, folder)), ...(await linkedLibraries())];
    const flags = [...(await compilerFlags()), optimization, `-Wl,-rpath,${OWN_FOLDER}`];
    await run("c++", [...flags, ...inputs, "-ldl", "-o", name], { cwd: folder });
  });
  return join(folder, name);
}

async function compilerFlags(): Promise<string[]> {
  const source = await llamaSource();
  const includes = [...(await llamaIncludes()), source, join(source, "tools", "mtmd"), "."];
  // The prebuilt libraries were compiled with this macro, which changes their headers.
  return ["-std=c++17", "-pthread", "-DNDEBUG", "-DLLAMA_SUBPROCESS", ...includes.map((path) => `-I${path}`)];
}

async function sourcesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => name.endsWith(".cpp")).map((name) => join(folder, name));
}

/** One file that includes all of a folder's sources, so that their large headers are compiled once. */
async function asOneUnit(sources: string, folder: string): Promise<string> {
  const unit = join(folder, `${basename(sources)}.cpp`);
  await writeFile(unit, (await sourcesIn(sources)).map((path) => `#include "${path}"\n`).join(""));
  return unit;
}
