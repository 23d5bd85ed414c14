import { mkdtemp, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DIST, ROOT } from "../../scripts/lib/project.ts";
import { run } from "../../scripts/lib/run.ts";
import { packageExtension } from "../../scripts/lib/vsix.ts";
import { describeWithPuppet } from "../tools/puppet.ts";
import { assertCommandWorks, assertExtensionWorks, installCommand } from "./installed.ts";

describeWithPuppet("a package, with the checkout's build out of reach", function () {
  this.timeout(300_000);
  const hidden = `${DIST}.hidden`;
  let folder, vsix, tarball;

  before(async () => {
    folder = await mkdtemp(join(tmpdir(), "ds4-package-"));
    vsix = join(folder, "ds4-code.vsix");
    const pack = run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", folder], {
      cwd: ROOT,
    });
    const [name] = await Promise.all([pack, packageExtension(vsix)]);
    tarball = join(folder, name.trim());
    await rm(hidden, { recursive: true, force: true });
    await rename(DIST, hidden);
  });

  after(async () => {
    await rename(hidden, DIST);
    await rm(folder, { recursive: true });
  });

  it("answers in VS Code, installed from the .vsix", () => assertExtensionWorks(vsix));

  it("answers on the command line, installed from `npm pack`", async () => {
    await assertCommandWorks(await installCommand(tarball, join(folder, "global")));
  });
});
