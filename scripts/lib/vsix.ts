import { readFileSync } from "node:fs";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PLATFORM, ROOT } from "./project.ts";
import { run } from "./run.ts";

interface Manifest {
  name: string;
  version: string;
  files: string[];
}

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Manifest;

/** Where `npm run package` puts the extension. */
export const VSIX = join(ROOT, `${manifest.name}-${PLATFORM}-${manifest.version}.vsix`);

/** Packs what is built in dist/ into a .vsix for this platform. */
export async function packageExtension(vsix: string): Promise<void> {
  // vsce walks the whole folder that it packs, and the checkout's cache is large.
  const stage = await mkdtemp(join(tmpdir(), "ds4-vsix-"));
  try {
    for (const path of manifest.files.filter((pattern) => !pattern.startsWith("!"))) {
      await cp(join(ROOT, path), join(stage, path), {
        recursive: true,
        filter: (file) => !file.endsWith(".map"),
      });
    }
    const shipped = { ...manifest, files: undefined, scripts: undefined, devDependencies: undefined };
    await writeFile(join(stage, "package.json"), JSON.stringify(shipped, null, 2));
    const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
    const vsce = join(ROOT, "node_modules", ".bin", "vsce");
    await run(vsce, ["package", ...flags, "--target", PLATFORM, "--out", vsix], { cwd: stage });
  } finally {
    await rm(stage, { recursive: true });
  }
}
