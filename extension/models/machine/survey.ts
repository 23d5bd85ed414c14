// All that first run needs to know of this machine. It opens no connection.
import { existsSync } from "node:fs";
import { cpus, hostname } from "node:os";
import type { Installation } from "../../base/paths.ts";
import type { FoundModel } from "../catalogue/found.ts";
import { findModels } from "../catalogue/found.ts";
import type { Capacity } from "../catalogue/recommend.ts";
import { formatBytes } from "./bytes.ts";
import type { Ds4Process } from "./ds4-process.ts";
import { findDs4 } from "./ds4-process.ts";
import { readMemory } from "./memory.ts";
import type { Devices } from "./probe.ts";
import { hasEngine, probeDevices, probeModels, whyNoEngine } from "./probe.ts";

export interface Survey extends Devices, Capacity {
  /** Those that the engine can chat with. */
  readonly found: readonly FoundModel[];
  readonly ds4?: Ds4Process;
}

/** Each has its header read. */
const MOST_MODELS = 40;

export async function surveyMachine(home: string, installation: Installation): Promise<Survey> {
  if (!hasEngine(installation)) throw new Error(whyNoEngine());
  const [devices, memory, ds4, found] = await Promise.all([
    probeDevices(installation),
    readMemory(),
    findDs4(),
    usableModels(home, installation),
  ]);
  return { ...devices, memory, ds4, found };
}

async function usableModels(home: string, installation: Installation): Promise<FoundModel[]> {
  const files = (await findModels(home)).slice(0, MOST_MODELS);
  if (files.length === 0) return [];
  // If one of them crashes the probe, loading it will tell the user which.
  const facts = await probeModels(
    installation,
    files.map(({ path }) => path),
  ).catch(() => undefined);
  return files.filter((_, index) => facts?.[index] !== null);
}

/** Names the machine that the engine runs on, which need not be the one that the user sits at. */
export function machineName(editorRemote?: string): string {
  const { WSL_DISTRO_NAME, SSH_CONNECTION } = process.env;
  const isContainer =
    (editorRemote ?? "").includes("container") ||
    existsSync("/.dockerenv") ||
    existsSync("/run/.containerenv");
  if (isContainer) return `The container ${hostname()}`;
  if (WSL_DISTRO_NAME) return `${WSL_DISTRO_NAME} in WSL on ${hostname()}`;
  if (editorRemote === "ssh-remote" || SSH_CONNECTION) return `${hostname()}, over SSH`;
  return editorRemote ? `The remote machine ${hostname()}` : `This machine, ${hostname()}`;
}

export function describeHardware({ memory, gpus, threads }: Devices & Capacity): string[] {
  const amount = ({ free, total }: { free: number; total: number }) =>
    `${formatBytes(free)} free of ${formatBytes(total)}`;
  return [
    `Memory: ${amount(memory)}${memory.isLimited ? " (a container's limit)" : ""}`,
    `CPU: ${cpus()[0]?.model.trim() ?? process.arch}, ${threads} ${threads === 1 ? "core" : "cores"}`,
    ...gpus.map((gpu) => `GPU: ${gpu.name} (${gpu.plugin})${gpu.integrated ? "" : `, ${amount(gpu)}`}`),
    ...(gpus.length === 0 ? ["GPU: none"] : []),
  ];
}
