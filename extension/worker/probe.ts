// Answers models/machine/probe.ts: `node probe.js devices`, or `node probe.js models FILE...`.
import { THINKING_LEVELS } from "../dialects/messages.ts";
import { messageOf } from "../base/errors.ts";
import type { Devices, ModelFacts } from "../models/machine/probe.ts";
import { installationAt } from "../base/paths.ts";
import { loadKernels, loadLibrary } from "./library.ts";
import { readHeader } from "./model-header.ts";

const { engine } = installationAt(import.meta.dirname);

async function devices(): Promise<Devices> {
  const kernels = await loadKernels(engine);
  const { library, threads, plugins, gpus } = kernels;
  return { build: library.build, threads, plugins, gpus, gpuProblem: await kernels.gpuProblem() };
}

async function modelFacts(path: string): Promise<ModelFacts> {
  const dialect = (await readHeader(loadLibrary(engine), path).catch(() => undefined))?.dialect;
  if (!dialect) return null;
  const has = { off: !dialect.thinks(false), on: dialect.thinks(true), max: dialect.hasMaxEffort };
  return { thinkingLevels: THINKING_LEVELS.filter((level) => has[level]) };
}

try {
  const [question, ...paths] = process.argv.slice(2);
  const answer = await (question === "devices" ? devices() : Promise.all(paths.map(modelFacts)));
  process.stdout.write(`\n${JSON.stringify(answer)}`);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
