import { readFileSync } from "node:fs";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DIST, ROOT } from "./project.ts";
import { run } from "./run.ts";
import { hostTarget } from "./targets.ts";

interface Manifest {
  name: string;
  version: string;
  files: string[];
}

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Manifest;

/** Where `npm run package` puts the extension. */
export function vsixPath(target = hostTarget()): string {
  return join(ROOT, `${manifest.name}-${target.name}-${manifest.version}.vsix`);
}

/** Packs a finished build into a .vsix. */
export async function packageExtension(vsix: string, dist = DIST, target = hostTarget()): Promise<void> {
  // vsce walks the whole folder that it packs, and the checkout's cache is large.
  const stage = await mkdtemp(join(tmpdir(), "ds4-vsix-"));
  try {
    for (const path of manifest.files.filter((pattern) => !pattern.startsWith("!"))) {
      await cp(path === "dist" ? dist : join(ROOT, path), join(stage, path), {
        recursive: true,
        filter: (file) => !file.endsWith(".map"),
      });
    }
    const shipped = { ...manifest, files: undefined, scripts: undefined, devDependencies: undefined };
    await writeFile(join(stage, "package.json"), JSON.stringify(shipped, null, 2));
    const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
    if (target.engine) flags.push("--target", target.name);
    const vsce = join(ROOT, "node_modules", ".bin", "vsce");
    await run(vsce, ["package", ...flags, "--out", vsix], { cwd: stage });
  } finally {
    await rm(stage, { recursive: true });
  }
}
