import type { Engine } from "../../native/ds4.d.ts";
import type { Dialect } from "../chat/dialects/dialect.ts";
import { dialectFor } from "../chat/dialects/index.ts";
import { messageOf } from "../errors.ts";
import type { Kernels } from "./library.ts";
import { Vocabulary } from "./vocabulary.ts";

export interface LoadedModel {
  readonly engine: Engine;
  readonly dialect: Dialect;
  readonly vocabulary: Vocabulary;
  readonly contextSize: number;
  readonly batchSize: number;
  /** The longest draft. */
  readonly rollbackLimit: number;
}

const DEFAULT_CONTEXT_SIZE = 100_000;
const BATCH_SIZE = 512;
const ROLLBACK_LIMIT = 8;

/** What llama.cpp logs, and what that means to a user. */
const CAUSES: readonly (readonly [RegExp, string])[] = [
  [/unknown model architecture: '(.*)'/, "this engine does not run its architecture, $1"],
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

/** A `contextSize` of 0 takes the default. Fails with a message that names the cause. */
export async function loadModel(
  { library, threads }: Kernels,
  { path, contextSize: wanted }: { path: string; contextSize: number },
  onProgress: (fraction: number) => void,
): Promise<LoadedModel> {
  try {
    const metadata = await library.readMetadata(path);
    const architecture = String(metadata["general.architecture"] ?? "unnamed");
    const dialect = dialectFor(architecture, String(metadata["tokenizer.chat_template"] ?? ""));
    if (!dialect)
      throw new Error(`it is a ${architecture} model that speaks neither DeepSeek V4's format nor ChatML`);

    const trainedSize = Number(metadata[`${architecture}.context_length`] ?? DEFAULT_CONTEXT_SIZE);
    const contextSize = wanted || Math.min(DEFAULT_CONTEXT_SIZE, trainedSize);
    const batchSize = Math.min(BATCH_SIZE, contextSize);
    const engine = await library.load(
      { path, contextSize, batchSize, threads, rollbackLimit: ROLLBACK_LIMIT },
      onProgress,
    );
    return {
      engine,
      dialect,
      vocabulary: new Vocabulary(await engine.vocabulary()),
      contextSize,
      batchSize,
      rollbackLimit: ROLLBACK_LIMIT,
    };
  } catch (cause) {
    throw new Error(`The model file ${path} cannot be loaded: ${explain(messageOf(cause))}.`, { cause });
  }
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
