import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { llamaSource } from "../../scripts/lib/llama.ts";
import { deepseek4 } from "./random-model/deepseek4.ts";
import { type RandomModel, writeRandomModel } from "./random-model/gguf.ts";
import { qwen } from "./random-model/qwen.ts";

const WRITER = join(import.meta.dirname, "random-model");

/** The path of a narrow DeepSeek V4 with random weights, about 110 MB. For tests. */
export function tinyModel(): Promise<string> {
  return randomModel("tiny", () => deepseek4("tiny"));
}

/** The path of 4 of V4 Flash's 43 layers at full width, with random weights, about 9.5 GB. For timing. */
export function sliceModel(): Promise<string> {
  return randomModel("slice", () => deepseek4("slice"));
}

/** The path of a plain transformer that calls tools in JSON, as Qwen3 does. */
export async function plainModel(): Promise<string> {
  const chatTemplate = await officialTemplate("Qwen-Qwen3-0.6B");
  return randomModel("plain", () => qwen({ architecture: "qwen3", layers: 2, heads: 2, chatTemplate }));
}

/** The path of a plain transformer with a vocabulary as large as V4's. For timing. */
export async function fullVocabularyModel(): Promise<string> {
  const chatTemplate = await officialTemplate("Qwen-Qwen3-0.6B");
  return randomModel("full-vocabulary", () =>
    qwen({ architecture: "qwen3", layers: 2, heads: 2, chatTemplate, vocabularySize: 128_000 }),
  );
}

/** The path of a model with recurrent layers that calls tools in tags, as Qwen3.5 does. */
export async function hybridModel(): Promise<string> {
  const chatTemplate = await officialTemplate("Qwen3.5-4B");
  return randomModel("hybrid", () => qwen({ architecture: "qwen35", layers: 4, heads: 2, chatTemplate }));
}

/** The path of a Qwen3-Next, for which llama.cpp keeps no snapshots to roll back to. */
export async function irreversibleModel(): Promise<string> {
  const chatTemplate = await officialTemplate("Qwen-Qwen3-0.6B");
  return randomModel("irreversible", () =>
    qwen({ architecture: "qwen3next", layers: 2, heads: 2, chatTemplate }),
  );
}

/** The path of a plain transformer whose state takes 1 MiB for each token. */
export async function wideModel(): Promise<string> {
  const chatTemplate = await officialTemplate("Qwen-Qwen3-0.6B");
  return randomModel("wide", () =>
    qwen({ architecture: "qwen3", layers: 32, heads: 64, chatTemplate, vocabularySize: 128_000 }),
  );
}

/** A model's own chat template, as llama.cpp keeps it. */
export async function officialTemplate(name: string): Promise<string> {
  return readFileSync(join(await llamaSource(), "models", "templates", `${name}.jinja`), "utf8");
}

async function randomModel(name: string, describe: () => RandomModel): Promise<string> {
  const version = fingerprint(readdirSync(WRITER).map((file) => join(WRITER, file)));
  const file = `${name}.gguf`;
  const folder = await cached(`${name}-${version}`, (folder) =>
    writeRandomModel(join(folder, file), describe()),
  );
  return join(folder, file);
}
