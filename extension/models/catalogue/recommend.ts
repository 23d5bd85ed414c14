import { GIB } from "../machine/bytes.ts";
import type { Memory } from "../machine/memory.ts";
import type { GpuFacts } from "../machine/probe.ts";
import type { Offer } from "./catalogue.ts";
import { CATALOGUE } from "./catalogue.ts";

export interface Capacity {
  readonly memory: Memory;
  readonly gpus: readonly GpuFacts[];
}

const WORKING_CONTEXT = 32_768;
const BUFFERS = GIB;
/** The editor, a browser and a build need memory too, whatever is free just now. */
const RESERVE = { share: 0.2, least: 2.5 * GIB, most: 10 * GIB };

/** Typical memory bandwidth by class, in GB/s. A pass is bound by it, and reaches about 60% of it. */
const BANDWIDTH = { cpu: 60, discrete: 500 };
const INTEGRATED_BANDWIDTH: readonly (readonly [RegExp, number])[] = [
  [/Apple .* Ultra/, 800],
  [/Apple .* Max/, 400],
  [/GB10|Radeon.* 80[56]0S/, 260],
  [/Apple .* Pro/, 200],
  [/Apple/, 100],
];
const EFFICIENCY = 0.6;

/** The most capable model that fits in free memory with a working context, and is not too slow there. */
export function recommend(capacity: Capacity): Offer | undefined {
  return CATALOGUE.find(
    (offer) => fits(offer, capacity) && estimateSpeed(offer, capacity) >= (offer.leastSpeed ?? 0),
  );
}

export function memoryNeeded({ bytes, contextBytesPerToken }: Offer): number {
  return bytes + contextBytesPerToken * WORKING_CONTEXT + BUFFERS;
}

export function fits(offer: Offer, capacity: Capacity): boolean {
  const { total, free } = capacity.memory;
  const reserve = Math.min(RESERVE.most, Math.max(RESERVE.least, total * RESERVE.share));
  return memoryNeeded(offer) <= Math.min(free, total - reserve) + ownMemoryOf(capacity.gpus);
}

/** The same machine with nothing else running. */
export function whenIdle({ memory, gpus }: Capacity): Capacity {
  return {
    memory: { ...memory, free: memory.total },
    gpus: gpus.map((gpu) => ({ ...gpu, free: gpu.total })),
  };
}

/** Tokens a second, modelled from the bandwidth that is typical of such devices. */
export function estimateSpeed(offer: Offer, { gpus }: Capacity): number {
  const integrated = gpus.find((gpu) => gpu.integrated)?.name ?? "";
  const main = INTEGRATED_BANDWIDTH.find(([name]) => name.test(integrated))?.[1] ?? BANDWIDTH.cpu;
  const onGpus = Math.min(1, ownMemoryOf(gpus) / memoryNeeded(offer));
  const secondsPerGb = onGpus / BANDWIDTH.discrete + (1 - onGpus) / main;
  return EFFICIENCY / (secondsPerGb * ((offer.activeBytes ?? offer.bytes) / 1e9));
}

export function describeSpeed(offer: Offer, capacity: Capacity): string {
  const speed = estimateSpeed(offer, capacity);
  const round = (value: number) => (value < 12 ? Math.max(1, Math.round(value)) : Math.round(value / 5) * 5);
  return `roughly ${round(speed * 0.7)} to ${round(speed * 1.3)} tokens a second`;
}

function ownMemoryOf(gpus: readonly GpuFacts[]): number {
  return gpus.reduce((sum, { integrated, free }) => sum + (integrated ? 0 : free), 0);
}
