// Inspects what `npm run package` wrote for each target: `npm run package:check -- linux-x64 universal`.
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { findProblems } from "./check-package/problems.ts";
import { findProgram } from "./lib/programs.ts";
import { run, runScript } from "./lib/run.ts";
import { hostTarget, releaseTarget, type Target } from "./lib/targets.ts";
import { vsixPath } from "./lib/vsix.ts";

/** The largest package that the Open VSX registry accepts. */
const MAX_MEGABYTES = 256;

async function check(target: Target): Promise<void> {
  const vsix = vsixPath(target);
  const megabytes = Math.ceil((await stat(vsix)).size / 1e6);
  const problems = megabytes > MAX_MEGABYTES ? [`it is over ${MAX_MEGABYTES} MB`] : [];
  const folder = await mkdtemp(join(tmpdir(), "ds4-check-"));
  try {
    await run("unzip", ["-q", vsix, "-d", folder]);
    for await (const problem of findProblems(join(folder, "extension", "dist"), target))
      problems.push(problem);
  } finally {
    await rm(folder, { recursive: true });
  }
  console.log(`${basename(vsix)}, ${megabytes} MB: ${problems.length === 0 ? "sound" : problems.join("; ")}`);
  if (problems.length > 0) process.exitCode = 1;
}

await runScript(async () => {
  if (process.platform === "linux" && !(findProgram("llvm-objdump") && findProgram("unzip"))) {
    throw new Error("The check needs LLVM's tools and unzip: sudo apt install llvm unzip");
  }
  const names = process.argv.slice(2);
  for (const target of names.length > 0 ? names.map(releaseTarget) : [hostTarget()]) await check(target);
});
