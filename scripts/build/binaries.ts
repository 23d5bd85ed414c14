import { constants } from "node:fs";
import { chmod, copyFile, mkdir, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { installationAt } from "../../extension/paths.ts";
import { shippedLibraries } from "../lib/llama.ts";
import { DIST } from "../lib/project.ts";
import { nodeRuntime } from "../lib/targets.ts";
import { compiledAddon } from "./addon.ts";

const installation = installationAt(DIST);

export async function placePrograms(): Promise<void> {
  await place(join(await nodeRuntime(), "bin", "node"), installation.node);
  await place(rgPath, installation.ripgrep);
}

export async function placeEngine(): Promise<void> {
  const files = [...(await shippedLibraries()), await compiledAddon()];
  for (const file of files) await place(file, join(installation.engine, basename(file)));

  // The worker loads every plug-in that it finds, so none may be left from an earlier build.
  const wanted = new Set(files.map((file) => basename(file)));
  for (const name of await readdir(installation.engine)) {
    if (!wanted.has(name)) await rm(join(installation.engine, name));
  }
}

/**
 * Copies a binary unless it is there already. It is replaced, never written over: a running worker
 * may have it mapped, and macOS kills a program whose signed file has changed in place.
 */
async function place(source: string, destination: string): Promise<void> {
  const { size, mtime } = await stat(source);
  const placed = await stat(destination).catch(() => undefined);
  if (placed?.size === size && placed.mtime.getTime() === mtime.getTime()) return;

  const partial = `${destination}.partial`;
  await mkdir(dirname(destination), { recursive: true });
  await copyFile(source, partial, constants.COPYFILE_FICLONE);
  await chmod(partial, 0o755);
  await utimes(partial, mtime, mtime);
  await rename(partial, destination);
}
