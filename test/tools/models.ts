import { readdirSync } from "node:fs";
import { join } from "node:path";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { deepseek4 } from "./random-model/deepseek4.ts";
import { writeRandomModel, type RandomModel } from "./random-model/gguf.ts";

const WRITER = join(import.meta.dirname, "random-model");

/** The path of a narrow DeepSeek V4 with random weights, about 110 MB. For tests. */
export function tinyModel(): Promise<string> {
  return randomModel("tiny", () => deepseek4("tiny"));
}

/** The path of 4 of V4 Flash's 43 layers at full width, with random weights, about 9.5 GB. For timing. */
export function sliceModel(): Promise<string> {
  return randomModel("slice", () => deepseek4("slice"));
}

async function randomModel(name: string, describe: () => RandomModel): Promise<string> {
  const version = fingerprint(readdirSync(WRITER).map((file) => join(WRITER, file)));
  const file = `${name}.gguf`;
  const folder = await cached(`${name}-${version}`, (folder) =>
    writeRandomModel(join(folder, file), describe()),
  );
  return join(folder, file);
}
