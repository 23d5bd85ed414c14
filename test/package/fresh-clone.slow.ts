// `npm run test:install`. It installs, downloads and compiles from nothing, twice, so it takes minutes.
import { mkdtemp, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../scripts/lib/project.ts";
import { run } from "../../scripts/lib/run.ts";
import { vsixPath } from "../../scripts/lib/vsix.ts";
import { describeWithPuppet } from "../tools/puppet.ts";
import { assertCommandWorks, assertExtensionWorks, installCommand } from "./installed.ts";

describeWithPuppet("the last commit, built from nothing", function () {
  this.timeout(900_000);
  let folder;

  before(async () => (folder = await mkdtemp(join(tmpdir(), "ds4-install-"))));
  after(() => rm(folder, { recursive: true }));

  it("gives a .vsix and a tarball that work once the clone is gone", async () => {
    const clone = join(folder, "a path with spaces");
    const vsix = join(folder, basename(vsixPath()));
    await run("git", ["clone", ROOT, clone]);
    const tarball = await run("npm", ["pack", "--silent", "--pack-destination", folder], { cwd: clone });
    await run("npm", ["run", "package"], { cwd: clone });
    await rename(join(clone, basename(vsixPath())), vsix);
    await rm(clone, { recursive: true });

    await assertExtensionWorks(vsix);
    await assertCommandWorks(await installCommand(join(folder, tarball.trim()), join(folder, "packed")));
  });

  it("installs from a git URL", async () => {
    await assertCommandWorks(await installCommand(`git+${pathToFileURL(ROOT).href}`, join(folder, "git")));
  });
});
