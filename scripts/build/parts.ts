import { cp } from "node:fs/promises";
import { join, relative } from "node:path";
import { installationAt } from "../../extension/base/paths.ts";
import { GRAMMARS } from "../../extension/tools/syntax/grammars.ts";
import { requireToolchain } from "../lib/prerequisites.ts";
import { ROOT } from "../lib/project.ts";
import type { Target } from "../lib/targets.ts";
import { copyEngine, copyPrograms } from "./binaries.ts";
import { bundle } from "./bundles.ts";
import { writeNotices } from "./notices.ts";
import { copySandboxPrograms } from "./sandbox.ts";

const BUNDLES = [
  "extension",
  "editor",
  "cli",
  "libraries",
  "tree-sitter",
  "worker",
  "probe",
  "webview",
  "page",
] as const;
const PARTS = ["programs", "sandbox", "engine", "playwright", "grammars", ...BUNDLES];

/** Builds the chosen parts into the folder `dist`, or all of them if none is chosen. */
export async function buildParts(
  dist: string,
  target: Target,
  chosen: readonly string[] = [],
): Promise<void> {
  const unknown = chosen.find((part) => !PARTS.includes(part));
  if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${PARTS.join(", ")}.`);
  const isWanted = (part: string) => chosen.length === 0 || chosen.includes(part);

  if (target.engine) requireToolchain();
  if (isWanted("programs")) await copyPrograms(dist, target);
  if (isWanted("sandbox")) await copySandboxPrograms(dist, target);
  if (isWanted("engine")) await copyEngine(dist, target);
  if (isWanted("playwright")) await copyPlaywright(dist);
  if (isWanted("grammars")) await copyGrammars(dist);
  const bundledFiles = await Promise.all(BUNDLES.filter(isWanted).map((name) => bundle(dist, name)));
  if (chosen.length === 0) await writeNotices(dist, target, bundledFiles.flat());
}

async function copyGrammars(dist: string): Promise<void> {
  const source = join(ROOT, "node_modules", "@vscode", "tree-sitter-wasm", "wasm");
  for (const name of ["tree-sitter", ...Object.keys(GRAMMARS).map((language) => `tree-sitter-${language}`)])
    await cp(join(source, `${name}.wasm`), join(installationAt(dist).grammars, `${name}.wasm`));
}

/** Playwright finds its own files by path, so it cannot be bundled. Its viewers and installers are left out. */
async function copyPlaywright(dist: string): Promise<void> {
  const source = join(ROOT, "node_modules", "playwright-core");
  await cp(source, join(dist, "web", "playwright-core"), {
    recursive: true,
    filter: (path) => !["bin", "types", "lib/vite"].includes(relative(source, path)),
  });
}
