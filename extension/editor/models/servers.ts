// Connecting to a server: the dialogs for its address, model and key.
import * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import { parseEndpoint } from "../../models/endpoint/address.ts";
import type { ServedModel, ServerConfig } from "../../models/endpoint/client.ts";
import { chooseModel, editorProxy, settings } from "../settings.ts";

const USUAL_ADDRESSES =
  "ds4-server and vLLM listen on port 8000, llama-server on 8080, Ollama on 11434. DeepSeek's API is https://api.deepseek.com.";

/** Asks for the address, unless ds4-server's is given, and then for one of the server's models and for its key. */
export async function connectServer(secrets: vscode.SecretStorage, ds4Endpoint?: string): Promise<void> {
  const given = ds4Endpoint ?? (await askForAddress());
  if (!given) return;
  const endpoint = parseEndpoint(given);
  const stored = await serverAccess(secrets, endpoint);
  let server = stored;
  let listing = await listModels(server);
  while (listing.wantsKey) {
    const key = await askForKey(endpoint, server.key ? "That key was refused." : "");
    if (!key) return;
    listing = await listModels((server = { ...server, key }));
  }
  const model = await pickModel(listing);
  if (!model) return;

  // Some servers list their models for anyone, and want a key only for a reply. ds4's has no keys.
  const isKeyKnown = ds4Endpoint !== undefined || server.key !== stored.key;
  const key = isKeyKnown
    ? (server.key ?? "")
    : await askForKey(endpoint, "Leave it empty if none is needed.", server.key);
  if (key === undefined) return;
  await (key ? secrets.store(secretName(endpoint), key) : secrets.delete(secretName(endpoint)));
  await chooseModel(model, endpoint);
}

export async function serverAccess(secrets: vscode.SecretStorage, endpoint: string): Promise<ServerConfig> {
  return { endpoint, key: await secrets.get(secretName(endpoint)), proxy: editorProxy() };
}

/** A key belongs to one origin, so a changed address never receives another's. */
function secretName(endpoint: string): string {
  return `key ${new URL(endpoint).origin}`;
}

interface Listing {
  readonly models: readonly ServedModel[];
  readonly problem?: string;
  readonly wantsKey?: boolean;
}

async function listModels(server: ServerConfig): Promise<Listing> {
  const { ServerClient } = await import("../../models/endpoint/client.ts");
  const { classifyFailure } = await import("../../models/endpoint/failures.ts");
  const client = new ServerClient(server);
  try {
    const progress = { location: vscode.ProgressLocation.Window, title: "Asking the server for its models" };
    return { models: await vscode.window.withProgress(progress, () => client.servedModels()) };
  } catch (error) {
    const { kind, message } = classifyFailure(error, server);
    return { models: [], problem: message, wantsKey: kind === "unauthorized" };
  }
}

function askForAddress(): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: "The address of an OpenAI-compatible server",
    prompt: USUAL_ADDRESSES,
    value: settings.values.endpoint || "http://127.0.0.1:8000/v1",
    ignoreFocusOut: true,
    validateInput(text) {
      try {
        parseEndpoint(text);
        return undefined;
      } catch (error) {
        return messageOf(error);
      }
    },
  });
}

async function askForKey(endpoint: string, remark: string, value?: string): Promise<string | undefined> {
  const key = await vscode.window.showInputBox({
    title: `The key for ${new URL(endpoint).host}`,
    prompt: `${remark} It is kept in VS Code's secret storage.`,
    value,
    password: true,
    ignoreFocusOut: true,
  });
  return key?.trim();
}

async function pickModel({
  models,
  problem = "The server lists no models.",
}: Listing): Promise<string | undefined> {
  const title = "The server's model";
  if (models.length === 1) return models[0]?.id;
  if (models.length > 1)
    return vscode.window.showQuickPick(
      models.map(({ id }) => id),
      { title, ignoreFocusOut: true },
    );
  // An input box turns Markdown links into buttons, and the problem may quote the server.
  const prompt = `${problem.replace(/[[\]]/g, "")} Give the model's name to go on all the same.`;
  return (await vscode.window.showInputBox({ title, prompt, ignoreFocusOut: true }))?.trim();
}
