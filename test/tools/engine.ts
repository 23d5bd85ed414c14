// The real addon in the test's own process, where logits can be seen.
import { installationAt } from "../../extension/base/paths.ts";
import { type Kernels, loadKernels } from "../../extension/worker/library.ts";
import { type LoadedModel, loadModel, ROLLBACK_LIMITS } from "../../extension/worker/load.ts";
import { DIST } from "../../scripts/lib/project.ts";
import { IS_PARALLEL } from "./puppet.ts";

let kernels: Promise<Kernels> | undefined;

export function builtKernels(): Promise<Kernels> {
  return (kernels ??= loadKernels(installationAt(DIST).engine).then((loaded) =>
    IS_PARALLEL ? { ...loaded, threads: 1 } : loaded,
  ));
}

/** Loads a model as the worker does. */
export async function openModel(path: string, contextSize = 4096): Promise<LoadedModel> {
  return loadModel(await builtKernels(), { path, contextSize }, () => undefined);
}

/** With drafts as long as a GPU's, whatever the device. */
export async function openWithLongDrafts(path: string, contextSize = 4096): Promise<LoadedModel> {
  const { library, ...rest } = await builtKernels();
  const rollbackLimit = ROLLBACK_LIMITS.gpu;
  const load: typeof library.load = (options, onProgress) =>
    library.load({ ...options, rollbackLimit }, onProgress);
  const model = await loadModel(
    { ...rest, library: { ...library, load } },
    { path, contextSize },
    () => undefined,
  );
  return { ...model, rollbackLimit };
}

/** Ordinary tokens, the same for the same seed. */
export function someTokens(count: number, seed: number): Int32Array {
  let state = seed;
  return Int32Array.from({ length: count }, () => {
    state = (Math.imul(state, 1_103_515_245) + 12_345) >>> 0;
    return 300 + ((state >>> 8) % 40_000);
  });
}
