// llama.cpp's own programs, to compare with and to test against. Only their thin top layer is compiled:
// they run on copies of the very libraries and plug-ins that the product ships, so the puppet works on them.
import { copyFile, readdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { linkedLibraries, llamaIncludes, llamaSource, shippedLibraries } from "../../scripts/lib/llama.ts";
import { run } from "../../scripts/lib/run.ts";

const TEXT_ONLY = join(import.meta.dirname, "text-only.cpp");
const OWN_FOLDER = process.platform === "darwin" ? "@loader_path" : "$ORIGIN";

/** The path of `llama-bench`. */
export function llamaBench(): Promise<string> {
  return program("llama-bench", "-O2", async (source) => sourcesIn(join(source, "tools", "llama-bench")));
}

/**
 * The path of `llama-server`, without its web page and for text alone. The build for tests is not optimized,
 * so that it compiles sooner, and must not be timed.
 */
export function llamaServer(purpose: "benchmarks" | "tests"): Promise<string> {
  return program("llama-server", purpose === "benchmarks" ? "-O2" : "-O0", async (source, folder) => {
    const sources = [
      await writeEmptyPage(source, folder),
      ...(await sourcesIn(join(source, "tools", "server"))),
    ];
    // As one unit, the large headers are compiled once.
    const includes = [...sources, TEXT_ONLY].map((path) => `#include "${path}"\n`);
    await writeFile(join(folder, "server.cpp"), includes.join(""));
    return ["server.cpp", await compileMultimodalTraps(source, folder)];
  });
}

/** Fills in the CMake templates that embed the web page, with no files. Returns the source's path. */
async function writeEmptyPage(source: string, folder: string): Promise<string> {
  for (const name of ["ui.h", "ui.cpp"]) {
    const template = await readFile(join(source, "tools", "ui", `${name}.in`), "utf8");
    const text = template.replace(/@N_ASSETS@|@USE_GZIP@/g, "0").replace(/@\w+@|#cmakedefine.*/g, "");
    await writeFile(join(folder, name), text);
  }
  return join(folder, "ui.cpp");
}

/** Defines each function for images and sound as a weak symbol that aborts. Returns the object's name. */
async function compileMultimodalTraps(source: string, folder: string): Promise<string> {
  const headers = ["mtmd.h", "mtmd-helper.h"].map((name) =>
    readFile(join(source, "tools", "mtmd", name), "utf8"),
  );
  const names = new Set((await Promise.all(headers)).join("").match(/\bmtmd_\w+(?= *\()/g));
  const traps = [...names].map((name) => `__attribute__((weak)) void ${name}(void) { __builtin_abort(); }\n`);
  await writeFile(join(folder, "traps.c"), traps.join(""));
  await run("cc", ["-c", "traps.c"], { cwd: folder });
  return "traps.o";
}

async function program(
  name: string,
  optimization: string,
  prepareInputs: (source: string, folder: string) => Promise<string[]>,
): Promise<string> {
  const source = await llamaSource();
  const libraries = await shippedLibraries();
  const version = fingerprint(
    [TEXT_ONLY],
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
