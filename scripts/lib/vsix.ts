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
}

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Manifest;

/** Where `npm run package` puts the extension. */
export function vsixPath(target = hostTarget()): string {
  return join(ROOT, `${manifest.name}-${target.name}-${manifest.version}.vsix`);
}

/** Packs a finished build into a .vsix. */
export async function packageExtension(vsix: string, dist = DIST, target = hostTarget()): Promise<void> {
  // vsce walks the whole folder before it applies .vscodeignore, and the checkout's cache is large.
  // So it runs in a copy of only the top-level paths that .vscodeignore lets through.
  const stage = await mkdtemp(join(tmpdir(), "ds4-vsix-"));
  try {
    const included = readFileSync(join(ROOT, ".vscodeignore"), "utf8").match(/(?<=^!)[^/\s]+/gm) ?? [];
    for (const path of [".vscodeignore", ...included])
      await cp(path === "dist" ? dist : join(ROOT, path), join(stage, path), { recursive: true });
    const shipped = { ...manifest, scripts: undefined, devDependencies: undefined };
    await writeFile(join(stage, "package.json"), JSON.stringify(shipped, null, 2));
    const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
    if (target.engine) flags.push("--target", target.name);
    const vsce = join(ROOT, "node_modules", ".bin", "vsce");
    await run(vsce, ["package", ...flags, "--out", vsix], { cwd: stage });
  } finally {
    await rm(stage, { recursive: true });
  }
}
