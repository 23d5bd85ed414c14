import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Offer } from "./catalogue.ts";
import { modelPlaces } from "./places.ts";
import { firstShard, modelName, shardsOf } from "./shards.ts";

/** A model that is on this machine already. It is used where it lies. */
export interface FoundModel {
  readonly path: string;
  readonly name: string;
  readonly owner: string;
  readonly bytes: number;
}

/** Vision projectors, draft heads, embedders and rerankers lie among the models, and cannot chat. */
const ACCESSORY = /mmproj|^mtp-|V4-Flash-MTP|dspark|dflash|embed|rerank|^imatrix/i;
const IRRELEVANT_FOLDER = /^(\.|blobs$|refs$|datasets--|spaces--)/;

/** The complete GGUF models in the usual places, the largest first. */
export async function findModels(home: string): Promise<FoundModel[]> {
  const byTarget = new Map<string, FoundModel>();
  for (const { owner, folder, depth } of await modelPlaces(home)) {
    for (const path of await ggufFiles(folder, depth)) {
      const name = modelName(path);
      if (path !== firstShard(path) || ACCESSORY.test(name)) continue;
      const shards = await Promise.all(shardsOf(path).map((shard) => stat(shard))).catch(() => undefined);
      if (!shards) continue;
      const target = await realpath(path);
      const bytes = shards.reduce((sum, { size }) => sum + size, 0);
      if (!byTarget.has(target)) byTarget.set(target, { path, name, owner, bytes });
    }
  }
  return [...byTarget.values()].sort((a, b) => b.bytes - a.bytes);
}

/** An earlier release of the same V4 file counts: that is no reason to fetch 81 GiB again. */
export function copyOf({ file }: Offer, found: readonly FoundModel[]): FoundModel | undefined {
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
