import type { Pass } from "../tools/puppet.ts";

export async function timed(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

export const median = (numbers: number[]) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

export const round = (value: number, digits = 2) => Number(value.toFixed(digits));

export const ratio = (theirs: number, ours: number) => `${(theirs / ours).toFixed(2)}x`;

export const msIn = (passes: Pass[]) => sum(passes.map(({ ms }) => ms));

/** Of one request's passes, those after its prompt was read. */
export const decodingPasses = (passes: Pass[]) =>
  passes.slice(passes.findIndex(({ outputs }) => outputs > 0) + 1);
