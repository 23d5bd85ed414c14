import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { Gpu, Hardware, Library } from "../../native/ds4.d.ts";

export interface Kernels {
  readonly library: Library;
  readonly threads: number;
  readonly plugins: readonly string[];
  readonly gpus: readonly Gpu[];
  /** Why a GPU goes unused, or runs on a slower plug-in. `isAskedFor` counts as a sign that there is one. */
  gpuProblem(isAskedFor?: boolean): Promise<string | undefined>;
}

/** The best first, each with the files whose presence shows that the machine has a GPU for it. */
const GPU_PLUGINS = [
  { name: "Metal", file: "libggml-metal.so", signs: ["/System/Library/Frameworks/Metal.framework"] },
  { name: "CUDA", file: "libggml-cuda.so", signs: ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"] },
  { name: "Vulkan", file: "libggml-vulkan.so", signs: ["/dev/dri/renderD128", "/dev/nvidiactl"] },
];

export function loadLibrary(folder: string): Library {
  return createRequire(import.meta.url)(join(folder, "ds4.node")) as Library;
}

/** Loads the addon in `folder` and its plug-ins. Once in a process. */
export async function loadKernels(folder: string): Promise<Kernels> {
  const library = loadLibrary(folder);
  const found = await library.loadPlugins(folder);
  const hardware = {
    ...found,
    plugins: found.plugins.map(usualName),
    gpus: found.gpus.map((gpu) => ({ ...gpu, plugin: usualName(gpu.plugin) })),
  };
  return {
    ...hardware,
    library,
    // A container or an affinity mask may grant fewer cores than the machine has.
    threads: Math.min(hardware.cores, availableParallelism()),
    gpuProblem: (isAskedFor = false) => gpuProblem(library, folder, hardware, isAskedFor),
  };
}

function usualName(plugin: string): string {
  return plugin === "MTL" ? "Metal" : plugin;
}

async function gpuProblem(
  library: Library,
  folder: string,
  { plugins, gpus, errors }: Hardware,
  isAskedFor: boolean,
): Promise<string | undefined> {
  const inUse = gpus[0]?.plugin;
  const reasons: string[] = [];
  for (const { name, file, signs } of GPU_PLUGINS) {
    if (name === inUse) break;
    const path = join(folder, file);
    const hasItsGpu = signs.some((sign) => existsSync(sign));
    if (!existsSync(path)) {
      if (hasItsGpu) reasons.push(`This build has no ${name} plug-in.`);
    } else if (hasItsGpu || (isAskedFor && !inUse)) {
      reasons.push(
        plugins.includes(name)
          ? `The ${name} plug-in found no GPU${brief(errors)}.`
          : `The ${name} plug-in did not load${brief(await library.explainPlugin(path))}.`,
      );
    }
  }
  if (reasons.length === 0 && (inUse || !isAskedFor)) return undefined;
  return `Running on ${inUse ?? "the CPU"}. ${reasons.join(" ") || "There is no GPU."}`;
}

/** The first line of a log, without the name of the function that wrote it. */
function brief(log: string): string {
  const line = log.trim().split("\n", 1).join("");
  return line && `: ${line.replace(/^\w+: (failed to load [^:]*: )?/, "")}`;
}
