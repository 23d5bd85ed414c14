// What the panel shows while no model is chosen.
import * as vscode from "vscode";
import type { Offer } from "../../models/catalogue/catalogue.ts";
import type { FoundModel } from "../../models/catalogue/found.ts";
import { copyOf } from "../../models/catalogue/found.ts";
import { describeSpeed, memoryNeeded, recommend, whenIdle } from "../../models/catalogue/recommend.ts";
import { formatBytes } from "../../models/machine/bytes.ts";
import type { Ds4Process } from "../../models/machine/ds4-process.ts";
import { ds4Advice } from "../../models/machine/ds4-process.ts";
import type { Survey } from "../../models/machine/survey.ts";
import { describeHardware, machineName } from "../../models/machine/survey.ts";
import type { Downloads, ModelCard } from "./downloads.ts";
import { chooseModel } from "../settings.ts";

/** The survey of this machine, or why it failed. */
export type SurveyResult = Survey | { readonly problem: string };

const MOST_FOUND_CARDS = 3;

/** `survey` is undefined while it is under way. */
export function firstRunCards(
  survey: SurveyResult | undefined,
  downloads: Downloads,
  connect: (endpoint?: string) => Promise<void>,
): ModelCard[] {
  const machine = { key: "machine", title: machineName(vscode.env.remoteName), actions: [] };
  const server = { label: "Connect to a Server", run: () => connect() };
  if (!survey) return [{ ...machine, lines: ["Looking at its memory and devices…"] }];
  if ("problem" in survey)
    return [{ ...machine, lines: [survey.problem], actions: [{ ...server, primary: true }] }];

  const { ds4, found, gpuProblem } = survey;
  const offer = recommend(survey);
  const copy = offer && copyOf(offer, found);
  const downloading = downloads.cards();
  const select = { label: "Select Model", run: () => vscode.commands.executeCommand("ds4.selectModel") };
  return [
    { ...machine, lines: describeHardware(survey), problem: gpuProblem },
    ...(ds4 ? [ds4Card(ds4, connect)] : []),
    ...(downloading.length > 0 ? downloading : [recommendationCard(survey, offer, copy, downloads)]),
    ...found
      .filter((model) => model !== copy)
      .slice(0, MOST_FOUND_CARDS)
      .map(foundCard),
    {
      key: "other",
      title: "Something else",
      lines: ["Another model, any GGUF file, or a server."],
      actions: [select, server],
    },
  ];
}

function ds4Card(ds4: Ds4Process, connect: (endpoint?: string) => Promise<void>): ModelCard {
  const { program, endpoint } = ds4;
  return {
    key: "ds4",
    title: `${program} is running`,
    lines: [ds4Advice(ds4)],
    actions: endpoint ? [{ label: "Connect", primary: true, run: () => connect(endpoint) }] : [],
  };
}

function recommendationCard(
  survey: Survey,
  offer: Offer | undefined,
  copy: FoundModel | undefined,
  downloads: Downloads,
): ModelCard {
  const ideal = recommend(whenIdle(survey));
  const better =
    ideal && ideal !== offer
      ? [`With ${formatBytes(memoryNeeded(ideal))} free, ${ideal.name} would fit.`]
      : [];
  if (!offer) {
    const lines = [...better, "A server can run a model for you."];
    return { key: "recommended", title: "No model fits in the free memory", lines, actions: [] };
  }
  const action = copy
    ? { label: "Use", run: () => chooseModel(copy.path) }
    : { label: `Download ${formatBytes(offer.bytes)}`, run: () => downloads.start(offer) };
  return {
    key: "recommended",
    title: `Recommended: ${offer.name}`,
    lines: [
      `It takes about ${formatBytes(memoryNeeded(offer))} of memory, and should write ${describeSpeed(offer, survey)} here.`,
      copy ? whereItIs(copy) : `From ${offer.repository} on Hugging Face.`,
      ...better,
    ],
    actions: [{ ...action, primary: true }],
  };
}

function foundCard(model: FoundModel): ModelCard {
  const { path, name } = model;
  return {
    key: `file ${path}`,
    title: name,
    lines: [whereItIs(model)],
    actions: [{ label: "Use", run: () => chooseModel(path) }],
  };
}

function whereItIs({ owner, bytes }: FoundModel): string {
  return `Already here (${owner}, ${formatBytes(bytes)}). Nothing is copied.`;
}
