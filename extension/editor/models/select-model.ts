// The "Select Model" picker: files on this machine, a server, or a download.
import { homedir } from "node:os";
import { dirname } from "node:path";
import * as vscode from "vscode";
import { CATALOGUE } from "../../models/catalogue/catalogue.ts";
import { copyOf } from "../../models/catalogue/found.ts";
import { describeSpeed, fits, memoryNeeded, recommend, whenIdle } from "../../models/catalogue/recommend.ts";
import { firstShard } from "../../models/catalogue/shards.ts";
import { formatBytes } from "../../models/machine/bytes.ts";
import type { Survey } from "../../models/machine/survey.ts";
import { identifyModel } from "../../models/model-file.ts";
import type { Downloads } from "./downloads.ts";
import type { SurveyResult } from "./first-run.ts";
import { chooseModel, settings } from "../settings.ts";

interface Choice extends vscode.QuickPickItem {
  readonly run?: () => unknown;
}

export async function selectModel(
  surveying: Promise<SurveyResult>,
  downloads: Downloads,
  connect: (endpoint?: string) => Promise<void>,
): Promise<void> {
  const server = { label: "$(cloud) Connect to a Server…", run: () => connect() };
  const choices = surveying.then((survey): Choice[] => {
    if ("problem" in survey) return [{ ...server, detail: survey.problem }];
    const file = { label: "$(folder-opened) Choose a File…", run: chooseFile };
    return [
      ...foundChoices(survey),
      heading("Elsewhere"),
      file,
      server,
      ...downloadChoices(survey, downloads),
    ];
  });
  const choice = await vscode.window.showQuickPick(choices, {
    title: "Select Model",
    matchOnDescription: true,
  });
  await choice?.run?.();
}

function foundChoices({ found }: Survey): Choice[] {
  const current = settings.engine.path;
  const choices = found.map(({ path, name, owner, bytes }) => ({
    label: name,
    description: `${formatBytes(bytes)}, ${owner}${path === current ? ", in use" : ""}`,
    run: () => chooseModel(path),
  }));
  return [heading("On this machine"), ...choices];
}

function downloadChoices(survey: Survey, downloads: Downloads): Choice[] {
  // The model in use will be unloaded first, so its memory counts as free.
  const capacity = settings.values.model ? whenIdle(survey) : survey;
  const best = recommend(capacity);
  const choices = CATALOGUE.filter((offer) => copyOf(offer, survey.found)?.name !== offer.file).map(
    (offer) => ({
      label: `$(cloud-download) ${offer.name}`,
      description: `${formatBytes(offer.bytes)}${offer === best ? ", recommended" : ""}`,
      detail: fits(offer, capacity)
        ? `Should write ${describeSpeed(offer, capacity)}`
        : `Too large: needs about ${formatBytes(memoryNeeded(offer))} of memory`,
      run: async () => {
        const question = `${offer.name} is unlikely to fit in this machine's memory.`;
        const mayStart =
          fits(offer, capacity) ||
          (await vscode.window.showWarningMessage(question, { modal: true }, "Download Anyway"));
        if (!mayStart) return;
        downloads.start(offer);
        await vscode.commands.executeCommand("ds4.chat.focus");
      },
    }),
  );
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
