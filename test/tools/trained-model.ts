import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { cached, fingerprint } from "../../scripts/lib/cache.ts";
import { llamaSource } from "../../scripts/lib/llama.ts";
import { run } from "../../scripts/lib/run.ts";

/** Small ChatML models on Hugging Face, the most capable first. */
const CANDIDATES = [
  "Qwen/Qwen3-1.7B",
  "Qwen/Qwen3-0.6B",
  "Qwen/Qwen2.5-Coder-1.5B-Instruct",
  "Qwen/Qwen2.5-0.5B-Instruct",
  "HuggingFaceTB/SmolLM2-135M-Instruct",
];

// The converter's own list also names a second package index, which not every network reaches.
const CONVERTER_NEEDS = ["torch==2.11.0", "transformers==4.57.6", "numpy", "sentencepiece", "protobuf"];

const DOWNLOAD = `
import sys
from huggingface_hub import snapshot_download
folder, *candidates = sys.argv[1:]
for name in candidates:
    try:
        snapshot_download(name, local_dir=f"{folder}/{name}", allow_patterns=["*.json", "*.txt", "*.safetensors"])
    except OSError as error:
        print(f"{name}: {error}", file=sys.stderr)
    else:
        print(name)
        break
else:
    sys.exit("None of the models could be downloaded.")
`;

/** The path of the first of these models that can be downloaded, as a GGUF file. */
export async function trainedModel(candidates: readonly string[] = CANDIDATES): Promise<string> {
  const folder = await cached(`trained-model-${fingerprint([], candidates)}`, async (folder) => {
    const python = await converterPython();
    const weights = join(folder, "weights");
    const name = (await run(python, ["-c", DOWNLOAD, weights, ...candidates])).trim();
    const converter = join(await llamaSource(), "convert_hf_to_gguf.py");
    const output = ["--outtype", "q8_0", "--outfile", join(folder, `${basename(name)}-Q8_0.gguf`)];
    await run(python, [converter, join(weights, name), "--model-name", basename(name), ...output]);
    await rm(weights, { recursive: true });
  });
  // The file's name tells the agent the model's size.
  return join(folder, ...(await readdir(folder)));
}

async function converterPython(): Promise<string> {
  const environment = await cached("converter-environment", async (folder) => {
    await run("python3", ["-m", "venv", folder]);
    await run(join(folder, "bin", "python"), ["-m", "pip", "install", "--no-compile", ...CONVERTER_NEEDS]);
  });
  return join(environment, "bin", "python");
}
