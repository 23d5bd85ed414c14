import { resolve } from "node:path";
import { firstShard } from "../models/catalogue/shards.ts";
import { parseEndpoint, questionBeforeSending, remoteHostOf } from "../models/endpoint/address.ts";
import { LocalModel } from "../models/local-model.ts";
import { hasEngine, whyNoEngine } from "../models/machine/probe.ts";
import type { Model } from "../models/model.ts";
import { identifyModel } from "../models/model-file.ts";
import type { Installation } from "../base/paths.ts";
import type { Session } from "../sessions/session.ts";
import type { PromptLine } from "./arguments.ts";
import { confirm } from "./ask.ts";
import { defaultModel } from "./default-model.ts";

/** The model that the command line names. It fails before a session is begun, so that none is left behind. */
export async function modelFor(
  line: PromptLine,
  session: Session | undefined,
  home: string,
  installation: Installation,
): Promise<Model> {
  if (line.endpoint !== undefined) return serverModel(parseEndpoint(line.endpoint), line, session);
  if (!hasEngine(installation)) throw new Error(whyNoEngine());
  const path = line.model ? firstShard(resolve(line.model)) : await defaultModel(home, installation);
  await identifyModel(path);
  const { contextSize, gpuLayers, cpuExpertLayers } = line;
  return new LocalModel({
    home,
    installation,
    settings: () => ({ path, contextSize, gpuLayers, cpuExpertLayers }),
  });
}

async function serverModel(
  endpoint: string,
  { text, model = "", contextSize, yes }: PromptLine,
  session: Session | undefined,
): Promise<Model> {
  const question = questionBeforeSending(endpoint, [...(session?.entries ?? []), { role: "user", text }]);
  if (question && !yes && !(await confirm(question)))
    throw new Error(`${question} Add --yes to agree. Nothing was sent.`);
  const host = remoteHostOf(endpoint);
  if (host) console.error(`Sent to ${host}`);
  const { EndpointModel } = await import("../models/endpoint/endpoint-model.ts");
  return new EndpointModel({ endpoint, model, contextSize, key: process.env.DS4_API_KEY?.trim() });
}
