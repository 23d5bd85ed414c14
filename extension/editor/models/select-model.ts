// The "Select Model" picker: files on this machine, a server, or a download.
import { homedir } from "node:os";
import { dirname } from "node:path";
import * as vscode from "vscode";
import { formatBytes } from "../../base/bytes.ts";
import {
  CATALOGUE,
  describeSpeed,
  fitsInMemory,
  idleCapacity,
  memoryNeeded,
  recommendModel,
} from "../../models/catalogue/catalogue.ts";
import { findInstalledCopy } from "../../models/catalogue/installed-models.ts";
import type { MachineInfo } from "../../models/machine.ts";
import { firstShard, identifyModel } from "../../worker/shared/model-file.ts";
import { chooseModel, settings } from "../settings.ts";
import type { Downloads } from "./downloads.ts";
import type { SurveyResult } from "./first-run.ts";

interface Choice extends vscode.QuickPickItem {
  readonly run?: () => unknown;
}

export async function selectModel(
  surveying: Promise<SurveyResult>,
  downloads: Downloads,
  connect: (endpoint?: string) => Promise<void>,
): Promise<void> {
  const server = { label: "$(cloud) Connect to a Server…", run: () => connect() };
  const choices = surveying.then((machineInfo): Choice[] => {
    if ("problem" in machineInfo) return [{ ...server, detail: machineInfo.problem }];
    const file = { label: "$(folder-opened) Choose a File…", run: chooseFile };
    return [
      ...foundChoices(machineInfo),
      heading("Elsewhere"),
      file,
      server,
      ...downloadChoices(machineInfo, downloads),
    ];
  });
  const choice = await vscode.window.showQuickPick(choices, {
    title: "Select Model",
    matchOnDescription: true,
  });
  await choice?.run?.();
}

function foundChoices({ installed }: MachineInfo): Choice[] {
  const current = settings.engine.path;
  const choices = installed.map(({ path, name, owner, bytes }) => ({
    label: name,
    description: `${formatBytes(bytes)}, ${owner}${path === current ? ", in use" : ""}`,
    run: () => chooseModel(path),
  }));
  return [heading("On this machine"), ...choices];
}

function downloadChoices(machineInfo: MachineInfo, downloads: Downloads): Choice[] {
  // The model in use will be unloaded first, so its memory counts as free.
  const capacity = settings.values.model ? idleCapacity(machineInfo) : machineInfo;
  const best = recommendModel(capacity);
  const choices = CATALOGUE.filter(
    (entry) => findInstalledCopy(entry, machineInfo.installed)?.name !== entry.file,
  ).map((entry) => ({
    label: `$(cloud-download) ${entry.name}`,
    description: `${formatBytes(entry.bytes)}${entry === best ? ", recommended" : ""}`,
    detail: fitsInMemory(entry, capacity)
      ? `Should write ${describeSpeed(entry, capacity)}`
      : `Too large: needs about ${formatBytes(memoryNeeded(entry))} of memory`,
    run: async () => {
      const question = `${entry.name} is unlikely to fit in this machine's memory.`;
      const mayStart =
        fitsInMemory(entry, capacity) ||
        (await vscode.window.showWarningMessage(question, { modal: true }, "Download Anyway"));
      if (!mayStart) return;
      downloads.start(entry);
      await vscode.commands.executeCommand("ds4.chat.focus");
    },
  }));
  return [heading("Download"), ...choices];
}

function heading(label: string): Choice {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}

async function chooseFile(): Promise<void> {
  const { model, endpoint } = settings.values;
  const [chosen] =
    (await vscode.window.showOpenDialog({
      title: "Select a GGUF model",
      openLabel: "Use Model",
      defaultUri: vscode.Uri.file(model && !endpoint ? dirname(settings.engine.path) : homedir()),
    })) ?? [];
  if (!chosen) return;
  const path = firstShard(chosen.fsPath);
  await identifyModel(path);
  await chooseModel(path);
}
