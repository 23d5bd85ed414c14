// Where models are kept on this machine, by us and by others.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import type { Offer } from "./catalogue.ts";

export interface Place {
  readonly owner: string;
  readonly folder: string;
  /** How many levels of folders may lie between it and a file. */
  readonly depth: number;
}

/** Not Documents, Desktop or Downloads: on a Mac, a look there raises a dialog. */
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

export function downloadFolder(home: string, { repository }: Offer): string {
  return join(home, "models", repository);
}

export function huggingFaceHome(): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  return HF_HOME ?? join(XDG_CACHE_HOME ?? join(homedir(), ".cache"), "huggingface");
}

export async function modelPlaces(home: string): Promise<Place[]> {
  const { DS4_GGUF_DIR, HF_HUB_CACHE } = process.env;
  const checkouts = USUAL_CHECKOUT_FOLDERS.map((folder) => join(homedir(), folder, "ds4"));
  const studios = [join(homedir(), ".lmstudio"), join(homedir(), ".cache", "lm-studio")];
  const places = (owner: string, depth: number, folders: (string | undefined)[]) =>
    folders.flatMap((folder) => (folder ? [{ owner, folder, depth }] : []));
  return [
    ...places("DS4 Code", 2, [join(home, "models")]),
    // The checkout itself comes last, for a `ds4flash.gguf` link that leads somewhere else.
    ...places("ds4", 0, [DS4_GGUF_DIR, ...checkouts.map((folder) => join(folder, "gguf")), ...checkouts]),
    ...places("Hugging Face cache", 4, [HF_HUB_CACHE ?? join(huggingFaceHome(), "hub")]),
    ...places("LM Studio", 3, await Promise.all(studios.map(studioModels))),
  ];
}

async function studioModels(studio: string): Promise<string> {
  try {
    const settings: unknown = JSON.parse(await readFile(join(studio, "settings.json"), "utf8"));
    return z.object({ downloadsFolder: z.string().min(1) }).parse(settings).downloadsFolder;
  } catch {
    return join(studio, "models");
  }
}
