import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { Library } from "../../native/ds4.d.ts";

export interface Kernels {
  readonly library: Library;
  readonly threads: number;
  readonly gpus: readonly string[];
  /** Why this machine's GPU goes unused, if it does. */
  readonly gpuProblem?: string;
}

const GPU_PLUGINS = [
  { name: "CUDA", file: "libggml-cuda.so", deviceNode: "/dev/nvidiactl" },
  { name: "Vulkan", file: "libggml-vulkan.so", deviceNode: "/dev/dri/renderD128" },
];

/** Loads the addon in `folder` and its plug-ins. Once in a process. */
export async function loadKernels(folder: string): Promise<Kernels> {
  const library = createRequire(import.meta.url)(join(folder, "ds4.node")) as Library;
  const { cores, plugins, gpus } = await library.loadPlugins(folder);
  // A container or an affinity mask may grant fewer cores than the machine has.
  const kernels = { library, threads: Math.min(cores, availableParallelism()), gpus };

  const failed = GPU_PLUGINS.find(
    ({ name, file, deviceNode }) =>
      !plugins.includes(name) && existsSync(join(folder, file)) && existsSync(deviceNode),
  );
  if (!failed || gpus.length > 0) return kernels;
  const reason = await library.explainPlugin(join(folder, failed.file));
  return {
    ...kernels,
    gpuProblem: `Running on the CPU: the ${failed.name} plug-in did not load. ${reason.trim()}`,
  };
}
