import type { Engine, LoadOptions } from "../../native/ds4.d.ts";
import type { Dialect } from "../dialects/dialect.ts";
import { messageOf } from "../base/errors.ts";
import { GIB } from "../models/machine/bytes.ts";
import { ds4Advice, findDs4 } from "../models/machine/ds4-process.ts";
import { readMemory } from "../models/machine/memory.ts";
import type { EngineSettings } from "./protocol.ts";
import { DoesNotFitError, fit } from "./fit.ts";
import type { Kernels } from "./library.ts";
import { readHeader } from "./model-header.ts";
import { Vocabulary } from "./vocabulary.ts";

export interface LoadedModel {
  readonly engine: Engine;
  readonly dialect: Dialect;
  readonly vocabulary: Vocabulary;
  readonly contextSize: number;
  readonly batchSize: number;
  /** The longest draft. */
  readonly rollbackLimit: number;
  /** Such as `CPU`, `Metal` or `CUDA + CPU`. */
  readonly device: string;
  /** What the user should know of how it was loaded. */
  readonly notices: readonly string[];
}

const BATCH_SIZE = 512;
/** CUDA reads nearly twice as fast in these, and still quickly enough for Stop, which cannot cut its passes short. */
const LARGE_BATCH_SIZE = 2048;
export const ROLLBACK_LIMITS = {
  /** With the token before it, a pass of 8: CUDA's quick kernels take no more. */
  gpu: 7,
  /** Every pass copies a snapshot for each token of the limit, which longer drafts do not earn back. */
  cpu: 3,
};
const THROUGH_A_SERVER =
  'Run it in a server instead, and connect to that with "DS4: Connect to a Server" or --endpoint';

/** What llama.cpp logs, and what that means to a user. */
const CAUSES: readonly (readonly [RegExp, string])[] = [
  [
    /unknown model architecture: '(.*)'/,
    `this engine does not run its architecture, $1. ${THROUGH_A_SERVER}`,
  ],
  [
    /not within the file bounds|failed to read|end of file|exceeds remaining/i,
    "it is cut short or damaged. Download it again",
  ],
  [/failed to load GGUF split from (.*)/, "its part $1 is missing or damaged"],
  [
    /failed to allocate|unable to allocate|out of memory/i,
    "there is not enough memory for it and its context",
  ],
];

/** Fails with a message that names the cause. */
export async function loadModel(
  kernels: Kernels,
  settings: EngineSettings,
  onProgress: (fraction: number) => void,
): Promise<LoadedModel> {
  try {
    return await fitAndLoad(kernels, settings, onProgress);
  } catch (cause) {
    const holder = cause instanceof DoesNotFitError ? await findDs4() : undefined;
    const advice = holder ? ` ${ds4Advice(holder)}` : "";
    throw new Error(
      `The model file ${settings.path} cannot be loaded: ${explain(messageOf(cause))}.${advice}`,
      {
        cause,
      },
    );
  }
}

async function fitAndLoad(
  kernels: Kernels,
  { path, contextSize: wanted, gpuLayers, cpuExpertLayers }: EngineSettings,
  onProgress: (fraction: number) => void,
): Promise<LoadedModel> {
  const { library, threads, gpus } = kernels;
  const { architecture, dialect, layers, trainedContextSize } = await readHeader(library, path);
  if (!dialect) {
    throw new Error(
      `it is a ${architecture} model that speaks neither DeepSeek V4's format nor ChatML. ${THROUGH_A_SERVER}`,
    );
  }
  const optionsFor = (contextSize: number) => ({
    path,
    contextSize,
    batchSize: Math.min(BATCH_SIZE, contextSize),
    threads,
    rollbackLimit: ROLLBACK_LIMITS.gpu,
    gpuLayers,
    cpuExpertLayers: cpuExpertLayers && Math.min(cpuExpertLayers, layers),
  });
  const { contextSize, onGpus, notice } = await fit({
    contextSize: wanted,
    trainedContextSize,
    isPlacedByHand: gpuLayers !== undefined || cpuExpertLayers !== undefined,
    memory: await readMemory(),
    gpus,
    measure: (size) => library.measure(optionsFor(size)),
  });
  const sharesWork = onGpus === "some" || (gpuLayers ?? layers) < layers || Boolean(cpuExpertLayers);
  const gpu = onGpus === "none" ? undefined : gpus[0]?.plugin;
  const usual = { ...optionsFor(contextSize), ...(!gpu && { rollbackLimit: ROLLBACK_LIMITS.cpu }) };
  const options = gpu && !sharesWork ? await tunedForGpu(kernels, usual) : usual;
  const engine = await library.load(options, onProgress);
  const gpuProblem = gpuLayers === 0 ? undefined : await kernels.gpuProblem(gpuLayers !== undefined);
  return {
    engine,
    dialect,
    vocabulary: new Vocabulary(await engine.vocabulary()),
    contextSize,
    batchSize: options.batchSize,
    rollbackLimit: engine.rollbackLimit,
    device: gpu && sharesWork ? `${gpu} + CPU` : (gpu ?? "CPU"),
    notices: [gpuProblem, notice].filter((text) => text !== undefined),
  };
}

/** For a model that is all on the GPUs. */
async function tunedForGpu({ library, gpus }: Kernels, usual: LoadOptions): Promise<LoadOptions> {
  // The CPU only looks up embeddings, and more threads would spin in the way of the one that samples.
  const options = { ...usual, threads: 1 };
  if (!gpus.every(({ plugin, integrated }) => plugin === "CUDA" && !integrated)) return options;
  const large = { ...options, batchSize: Math.min(LARGE_BATCH_SIZE, usual.contextSize) };
  const { onGpus, freeOnGpus } = await library.measure(large);
  return onGpus + 2 * GIB * gpus.length <= freeOnGpus ? large : options;
}

function explain(log: string): string {
  for (const [sign, meaning] of CAUSES) {
    const found = sign.exec(log)?.[0];
    if (found) return found.replace(sign, meaning);
  }
  return log
    .replace(/^\w+: /, "")
    .split("\n", 1)
    .join("");
}
