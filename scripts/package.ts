// Writes a .vsix for this machine, or one to release for each target: `npm run package -- linux-x64 universal`.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildParts } from "./build/parts.ts";
import { runScript } from "./lib/run.ts";
import { hostTarget, releaseTarget } from "./lib/targets.ts";
import { packageExtension, vsixPath } from "./lib/vsix.ts";

await runScript(async () => {
  const names = process.argv.slice(2);
  for (const target of names.length > 0 ? names.map(releaseTarget) : [hostTarget()]) {
    // Each target is built in an empty folder, so that nothing of another target or an older build is packed.
    const dist = await mkdtemp(join(tmpdir(), "ds4-dist-"));
    try {
      await buildParts(dist, target);
      await packageExtension(vsixPath(target), dist, target);
      console.log(`Packaged ${vsixPath(target)}`);
    } finally {
      await rm(dist, { recursive: true });
    }
  }
});
