// Finds the models that are already on this machine, whether we or another program downloaded them.
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { drafterOf, firstShard, modelName, readContents, shardsOf } from "../../worker/shared/model-file.ts";
import type { CatalogueEntry } from "./catalogue.ts";

/** A model on this machine, which is used in place. `owner` names the program whose folder it is in. */
export interface InstalledModel {
  readonly path: string;
  readonly name: string;
  readonly owner: string;
  readonly bytes: number;
  /** Whether it has an MTP head, or a drafter's file beside it. */
  readonly hasDrafter: boolean;
}

/** Matches vision projectors, draft heads, embedders and rerankers, which are stored among chat models. */
const NOT_A_CHAT_MODEL = /mmproj|^mtp-|V4-Flash-MTP|dspark|dflash|embed|rerank|^imatrix/i;
const IRRELEVANT_FOLDER = /^(\.|blobs$|refs$|datasets--|spaces--)/;

/** The complete GGUF models in the usual places, the largest first. */
export async function findInstalledModels(home: string): Promise<InstalledModel[]> {
  const byTarget = new Map<string, InstalledModel>();
  for (const { owner, folder, depth } of await modelFolders(home)) {
    for (const path of await ggufFiles(folder, depth)) {
      const name = modelName(path);
      if (path !== firstShard(path) || NOT_A_CHAT_MODEL.test(name)) continue;
      const shards = await Promise.all(shardsOf(path).map((shard) => stat(shard))).catch(() => undefined);
      if (!shards?.every((shard) => shard.isFile())) continue;
      const contents = await readContents(path).catch(() => undefined);
      if (contents === "drafter") continue;
      const hasDrafter = contents === "model with MTP head" || (await drafterOf(path)) !== undefined;
      const target = await realpath(path);
      const bytes = shards.reduce((sum, { size }) => sum + size, 0);
      if (!byTarget.has(target)) byTarget.set(target, { path, name, owner, bytes, hasDrafter });
    }
  }
  return [...byTarget.values()].sort((a, b) => b.bytes - a.bytes);
}

/** Finds an entry's model among those installed. An earlier release counts, as it is not worth 81 GiB to update. */
export function findInstalledCopy(
  { file }: CatalogueEntry,
  found: readonly InstalledModel[],
): InstalledModel | undefined {
  const anyRelease = (name: string) => name.replace(/(-imatrix)?(-\d{4})?$/, "");
  return (
    found.find(({ name }) => name === file) ?? found.find(({ name }) => anyRelease(name) === anyRelease(file))
  );
}

async function ggufFiles(folder: string, depth: number): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const each = entries.map(async (entry) => {
    const path = join(folder, entry.name);
    if (entry.name.endsWith(".gguf") && !entry.isDirectory()) return [path];
    return depth > 0 && !entry.isFile() && !IRRELEVANT_FOLDER.test(entry.name)
      ? ggufFiles(path, depth - 1)
      : [];
  });
  return (await Promise.all(each)).flat();
}

interface ModelFolder {
  readonly owner: string;
  readonly folder: string;
  /** How many levels of folders may lie between it and a file. */
  readonly depth: number;
}

/** Where ds4 may be cloned. Documents, Desktop and Downloads are left out, since macOS prompts on access to them. */
const USUAL_CHECKOUT_FOLDERS = [
  "",
  "src",
  "code",
  "dev",
  "git",
  "repos",
  "projects",
  "Projects",
  "Developer",
  "work",
];

export function huggingFaceHome(): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  return HF_HOME ?? join(XDG_CACHE_HOME ?? join(homedir(), ".cache"), "huggingface");
}

async function modelFolders(home: string): Promise<ModelFolder[]> {
  const { DS4_GGUF_DIR, HF_HUB_CACHE } = process.env;
  const checkouts = USUAL_CHECKOUT_FOLDERS.map((folder) => join(homedir(), folder, "ds4"));
  const studios = [join(homedir(), ".lmstudio"), join(homedir(), ".cache", "lm-studio")];
  const ownedBy = (owner: string, depth: number, folders: (string | undefined)[]) =>
    folders.flatMap((folder) => (folder ? [{ owner, folder, depth }] : []));
  return [
    ...ownedBy("DS4 Code", 2, [join(home, "models")]),
    // The checkout itself comes last. It matters only if its `ds4flash.gguf` link points outside `gguf/`.
    ...ownedBy("ds4", 0, [DS4_GGUF_DIR, ...checkouts.map((folder) => join(folder, "gguf")), ...checkouts]),
    ...ownedBy("Hugging Face cache", 4, [HF_HUB_CACHE ?? join(huggingFaceHome(), "hub")]),
    ...ownedBy("LM Studio", 3, await Promise.all(studios.map(lmStudioFolder))),
  ];
}

async function lmStudioFolder(studio: string): Promise<string> {
  try {
    const settings: unknown = JSON.parse(await readFile(join(studio, "settings.json"), "utf8"));
    return z.object({ downloadsFolder: z.string().min(1) }).parse(settings).downloadsFolder;
  } catch {
    return join(studio, "models");
  }
}
