import { realpath } from "node:fs/promises";
import { basename } from "node:path";
import type { Library } from "../../native/ds4.d.ts";
import type { Dialect } from "../dialects/dialect.ts";
import { dialectFor } from "../dialects/index.ts";

export interface ModelHeader {
  readonly architecture: string;
  readonly dialect?: Dialect;
  readonly layers: number;
  readonly trainedContextSize: number;
}

export async function readHeader(library: Library, path: string): Promise<ModelHeader> {
  const metadata = await library.readMetadata(path);
  const architecture = String(metadata["general.architecture"] ?? "unnamed");
  // ds4's link has a plain name and a telling target. In the Hugging Face cache it is the other way round.
  const target = basename(await realpath(path));
  const names = [metadata["general.name"], basename(path), target.endsWith(".gguf") ? target : ""];
  return {
    architecture,
    dialect: dialectFor(architecture, String(metadata["tokenizer.chat_template"] ?? ""), names.join(" ")),
    layers: Number(metadata[`${architecture}.block_count`] ?? 0),
    trainedContextSize: Number(metadata[`${architecture}.context_length`] ?? Infinity),
  };
}
