// The report that users attach to a bug. It holds no conversation text and no key.
import { readFile } from "node:fs/promises";
import { homedir, release, type } from "node:os";
import * as vscode from "vscode";
import { ds4Advice } from "../../models/machine/ds4-process.ts";
import { describeHardware } from "../../models/machine/survey.ts";
import type { Resident } from "../../worker/protocol.ts";
import { GREETING } from "../../worker/protocol.ts";
import { workerLog } from "../../models/worker-link.ts";
import { fenced } from "../../base/wording.ts";
import type { SurveyResult } from "./first-run.ts";
import { settings } from "../settings.ts";

const LOG_LINES = 100;

export async function showDiagnostics(
  home: string,
  survey: SurveyResult,
  resident: Resident | undefined,
): Promise<void> {
  const log = await readFile(workerLog(home), "utf8").catch(() => "");
  const report = [
    "# DS4 Code diagnostics",
    section("Versions", [
      `DS4 Code ${GREETING.release}`,
      `${vscode.env.appName} ${vscode.version}${vscode.env.remoteName ? ", remote" : ""}, on Node ${process.versions.node}`,
      `${type()} ${release()}, ${process.arch}`,
    ]),
    section("Engine and devices", engineLines(survey)),
    section("Model", modelLines(resident)),
    "## The engine's log",
    `${fenced(log.trimEnd().split("\n").slice(-LOG_LINES).join("\n"))}\n`,
  ].join("\n\n");
  const content = homedir().length > 1 ? report.replaceAll(`${homedir()}/`, "~/") : report;
  await vscode.window.showTextDocument(
    await vscode.workspace.openTextDocument({ language: "markdown", content }),
  );
}

function section(title: string, lines: readonly (string | undefined)[]): string {
  return [`## ${title}\n`, ...lines.filter((line) => line !== undefined).map((line) => `- ${line}`)].join(
    "\n",
  );
}

function engineLines(survey: SurveyResult): (string | undefined)[] {
  if ("problem" in survey) return [survey.problem];
  const { build, plugins, gpuProblem, ds4 } = survey;
  return [
    `llama.cpp ${build}, with ${plugins.join(", ")}`,
    ...describeHardware(survey),
    gpuProblem,
    ds4 && ds4Advice(ds4),
  ];
}

function modelLines(resident: Resident | undefined): (string | undefined)[] {
  const { model, endpoint } = settings.values;
  const { path, ...limits } = settings.engine;
  const loaded = resident
    ? `Loaded on ${resident.device}, with ${resident.contextSize} tokens of context`
    : "Not loaded";
  return [
    model || "None is chosen",
    // An address that was typed by hand may hold a secret after its host, or before it.
    endpoint ? `Served by ${URL.parse(endpoint)?.origin ?? "an invalid address"}` : loaded,
    `Settings: ${JSON.stringify(limits)}`,
  ];
}
