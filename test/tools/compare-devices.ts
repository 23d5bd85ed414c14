// Prints how a model's logits on the GPU compare with the CPU's. A process has one set of devices,
// so a test runs this in one of its own: `node --import tsx compare-devices.ts MODEL`.
import { loadModel } from "../../extension/worker/load.ts";
import { builtKernels, someTokens } from "./engine.ts";

/** The logits after each of a few tokens. A batch would have a software driver compile shaders for a minute. */
async function evaluate(gpuLayers?: number): Promise<{ device: string; logits: number[][] }> {
  const chosen = { path: process.argv[2] ?? "", contextSize: 512, gpuLayers };
  const { engine, device } = await loadModel(await builtKernels(), chosen, () => undefined);
  const logits: number[][] = [];
  for (const token of someTokens(8, 1)) {
    await engine.evaluate(Int32Array.of(token), 1);
    logits.push([...engine.logits(0)]);
  }
  await engine.close();
  return { device, logits };
}

function cosine(a: readonly number[] = [], b: readonly number[] = []): number {
  const dot = (x: readonly number[], y: readonly number[]) =>
    x.reduce((sum, value, index) => sum + value * (y[index] ?? NaN), 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

const cpu = await evaluate(0);
const gpu = await evaluate();
console.log(
  JSON.stringify({
    devices: [cpu.device, gpu.device],
    agreement: Math.min(...cpu.logits.map((logits, pass) => cosine(logits, gpu.logits[pass]))),
    unrelated: cosine(cpu.logits[0], gpu.logits.at(-1)),
    identical: JSON.stringify(cpu.logits) === JSON.stringify(gpu.logits),
  }),
);
