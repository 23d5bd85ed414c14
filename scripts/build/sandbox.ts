// The sandbox's programs for Linux: the library's seccomp helper, and bubblewrap for users who lack it.
import { cp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { installationAt } from "../../extension/base/paths.ts";
import { cached } from "../lib/cache.ts";
import { findProgram } from "../lib/programs.ts";
import { ROOT } from "../lib/project.ts";
import { run } from "../lib/run.ts";
import type { Platform, Target } from "../lib/targets.ts";
import { copyBinary } from "./binaries.ts";

const SANDBOX_LIBRARY = join(ROOT, "node_modules", "@anthropic-ai", "sandbox-runtime");

/** conda-forge's builds need only glibc 2.17, so they run on any distribution. */
const PACKAGES = ["bubblewrap=0.11.1=h008f793_0", "libcap=2.77=hd0affe5_1"];
const FILES = ["bin/bwrap", "lib/libcap.so.2"];

export async function copySandboxPrograms(dist: string, { platforms }: Target): Promise<void> {
  const folder = installationAt(dist).sandbox;
  for (const arch of ["x64", "arm64"].filter((arch) => platforms.includes(`linux-${arch}` as Platform)))
    await copyBinary(
      join(SANDBOX_LIBRARY, "vendor", "seccomp", arch, "apply-seccomp"),
      join(folder, `apply-seccomp-${arch}`),
    );
  const bubblewrap = await bubblewrapFor(platforms);
  if (bubblewrap) for (const file of FILES) await copyBinary(join(bubblewrap, file), join(folder, file));
}

/** Returns the folder of bubblewrap and its licences. Without micromamba there is none, and the system's is used. */
export async function bubblewrapFor(platforms: readonly Platform[]): Promise<string | undefined> {
  if (platforms.join() !== "linux-x64" || !findProgram("micromamba")) return undefined;
  return cached("bubblewrap-0.11.1", async (folder) => {
    const prefix = join(folder, "environment");
    const options = [
      "--quiet",
      "--yes",
      "--no-deps",
      "--platform=linux-64",
      "--override-channels",
      "--channel=conda-forge",
    ];
    await run("micromamba", ["create", "--prefix", prefix, ...options, ...PACKAGES]);
    for (const file of FILES) await cp(join(prefix, file), join(folder, file), { dereference: true });
    for (const name of PACKAGES) {
      const record = await readFile(join(prefix, "conda-meta", `${name.replaceAll("=", "-")}.json`), "utf8");
      const { extracted_package_dir: unpacked } = JSON.parse(record) as { extracted_package_dir: string };
      await cp(join(unpacked, "info", "licenses"), folder, { recursive: true });
    }
    await rm(prefix, { recursive: true });
  });
}
