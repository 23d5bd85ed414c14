// Builds the programs of test/kernels/ with the kernels' sources, on the libraries that ship.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { crossCompiler } from "../../scripts/build/cross-compilers.ts";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { linkedLibraries, llamaIncludes } from "../../scripts/lib/llama.ts";
import { ROOT } from "../../scripts/lib/project.ts";
import { run } from "../../scripts/lib/run.ts";
import { hostEngine, releaseTarget } from "../../scripts/lib/targets.ts";

export const NEON_TOOLS = ["aarch64-linux-gnu-g++", "qemu-aarch64"];

/** Returns the path of a program, and the folder of the plug-ins that it is to load. */
export async function kernelProgram(name: string, engine = hostEngine()) {
  const kernels = join(ROOT, "native", "kernels");
  const files = [
    join(ROOT, "test", "kernels", `${name}.cpp`),
    ...readdirSync(kernels).map((file) => join(kernels, file)),
  ];
  const libraries = await linkedLibraries(engine);
  const plugins = dirname(libraries[0] ?? "");
  const flags = [
    "-std=c++17",
    "-O2",
    "-ffp-contract=off",
    `-Wl,-rpath,${plugins}`,
    ...(await llamaIncludes()).map((path) => `-isystem${path}`),
  ];
  const sources = files.filter((file) => file.endsWith(".cpp"));
  const folder = await cached(`kernel-${name}-${fingerprint(files, flags)}`, (folder) =>
    run(crossCompiler(engine.platform).CXX ?? "c++", [
      ...flags,
      ...sources,
      ...libraries,
      "-ldl",
      "-o",
      join(folder, name),
    ]),
  );
  return { program: join(folder, name), plugins };
}

/** Returns the check's line for each kernel. Another platform's kernels run under QEMU. */
export async function checkKernels(platform?: "linux-arm64"): Promise<string[]> {
  const { program, plugins } = await kernelProgram("check", platform && releaseTarget(platform).engine);
  const emulator = platform ? ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "neoverse-n1"] : [];
  const [command, ...args] = [...emulator, program, plugins];
  return (await run(command, args)).trim().split("\n");
}
