// Each of these has machine scope, so that a workspace cannot choose the file or the server.
import { homedir } from "node:os";
import * as vscode from "vscode";
import * as z from "zod";
import { modelName } from "../../models/catalogue/shards.ts";
import type { EngineSettings } from "../../worker/protocol.ts";

/** -1, the default, leaves the choice to the engine. */
const layerCount = z.int().nonnegative().optional().catch(undefined);

// The settings editor flags a value of the wrong type but still hands it over.
const settings = z.object({
  model: z.string().trim().catch(""),
  endpoint: z.string().trim().catch(""),
  contextSize: z.int().nonnegative().catch(0),
  gpuLayers: layerCount,
  cpuExpertLayers: layerCount,
  idleMinutes: z.number().min(1).optional().catch(undefined),
  diskBudgetGiB: z.number().nonnegative().optional().catch(undefined),
});

let choosing = Promise.resolve();

export function modelSettings(): z.infer<typeof settings> {
  return settings.parse(vscode.workspace.getConfiguration().get("ds4"));
}

export function engineSettings(): EngineSettings {
  const { model, endpoint, ...rest } = modelSettings();
  return { ...rest, path: model.replace(/^~(?=\/)/, homedir()) };
}

/** "" while no model is chosen. */
export function chosenName(): string {
  const { model, endpoint } = modelSettings();
  return endpoint ? model : modelName(model);
}

/** Chooses a file by its path or, with an endpoint, a server's model by its name. */
export function chooseModel(model: string, endpoint?: string): Promise<void> {
  const written = writeChoice(model, endpoint);
  choosing = written.catch(() => undefined);
  return written;
}

/** A choice takes two writes. A prompt that is sent meanwhile must go to the new model, not half of each. */
export function choiceWritten(): Promise<void> {
  return choosing;
}

async function writeChoice(model: string, endpoint: string | undefined): Promise<void> {
  const configuration = vscode.workspace.getConfiguration("ds4");
  if (modelSettings().endpoint !== (endpoint ?? ""))
    await configuration.update("endpoint", endpoint, vscode.ConfigurationTarget.Global);
  await configuration.update("model", model, vscode.ConfigurationTarget.Global);
}

/** VS Code's own proxy setting, which goes before the environment's. */
export function editorProxy(): string | undefined {
  const proxy = vscode.workspace.getConfiguration("http").get("proxy");
  return typeof proxy === "string" && proxy ? proxy : undefined;
}
