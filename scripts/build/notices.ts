import { readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { llamaSource } from "../lib/llama.ts";
import { DIST, ROOT } from "../lib/project.ts";
import { nodeRuntime } from "../lib/targets.ts";

const PACKAGE_OF_FILE = /^(?<folder>.*node_modules\/(?<name>(?:@[^/]+\/)?[^/]+))\//;

/** Writes the licences of the binaries that ship, and of each package with a file in a bundle. */
export async function writeNotices(bundledFiles: readonly string[]): Promise<void> {
  const llama = await llamaSource();
  const folders = new Map([
    ["Node.js", await nodeRuntime()],
    ["llama.cpp", llama],
    ["JSON for Modern C++, in llama.cpp", join(llama, "licenses")],
    ["cpp-httplib, in llama.cpp", join(llama, "vendor", "cpp-httplib")],
    ["ripgrep", dirname(dirname(rgPath))],
    ["node-addon-api", join(ROOT, "node_modules", "node-addon-api")],
  ]);
  for (const file of bundledFiles.toSorted()) {
    const { folder, name } = PACKAGE_OF_FILE.exec(file)?.groups ?? {};
    if (folder && name) folders.set(name, join(ROOT, folder));
  }

  const notices = await Promise.all(
    [...folders].map(async ([name, folder]) => `${"=".repeat(80)}\n${name}\n\n${await licenceIn(folder)}\n`),
  );
  await writeFile(join(DIST, "third-party-notices.txt"), notices.join("\n"));
}

async function licenceIn(folder: string): Promise<string> {
  const files = (await readdir(folder, { withFileTypes: true })).filter(
    (entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name),
  );
  const texts = await Promise.all(files.map(({ name }) => readFile(join(folder, name), "utf8")));
  if (texts.length > 0) return texts.join("\n").trim();

  const { license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8")) as { license: string };
  return `Licence: ${license}`;
}
